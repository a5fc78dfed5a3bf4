-- What Redis knows of a ticket: its unsettled write in the overlay, or else what MySQL has.
-- A state has `user` and `expiry_ms`, or `out` if the ticket was logged out.
--
-- The overlay is one hash, from ticket to "entry user expiry" for an issue or "entry" for a logout.
local caches = require('login.cache')
local entries = require('stream.entries')
local keys = require('stream.keys')
local ledger = require('login.ticket_history')

local states = {}

local FIELDS = { 'status', 'user', 'expiry' }

local function parse_write(text)
  local entry, user, expiry = text:match('^(%S+) ?(%S*) ?(%d*)$')
  return { entry = entry, user = user, expiry_ms = tonumber(expiry), out = user == '' }
end

local function pending(site, ticket)
  local text = redis.call('HGET', keys.ticket_overlay(site), ticket)
  return text and parse_write(text)
end

-- Returns a state, or caches.ABSENT, or nil if it is unknown. An unsettled state has an `entry`.
function states.read(cache, ticket)
  local write = pending(cache.site, ticket)
  local values = not write and caches.read(cache, ticket, FIELDS)
  if not values or values == caches.ABSENT then
    return write or values
  end
  return { out = values[1] == 'out', user = values[2], expiry_ms = tonumber(values[3]) }
end

function states.issue(site, ticket, user, expiry_ms)
  local expiry = string.format('%d', expiry_ms)
  local entry = redis.call('XADD', site.stream, '*', 'op', 'ticket_issue', 'ticket', ticket,
    'user', user, 'expiry', expiry)
  redis.call('HSET', keys.ticket_overlay(site), ticket, entry .. ' ' .. user .. ' ' .. expiry)
  ledger.note(site, ticket, expiry_ms)
end

function states.log_out(site, ticket)
  local entry = redis.call('XADD', site.stream, '*', 'op', 'ticket_logout', 'ticket', ticket)
  redis.call('HSET', keys.ticket_overlay(site), ticket, entry)
end

-- Caches what MySQL has. `status` is "valid", "out" or "absent".
function states.put(cache, ticket, status, user, expiry)
  if status == 'absent' then
    return caches.put(cache, ticket, caches.ABSENT)
  end
  status = ledger.is_out(cache.site, ticket) and 'out' or status
  ledger.note(cache.site, ticket, tonumber(expiry), status == 'out')
  caches.put(cache, ticket, { 'status', status, 'user', user, 'expiry', expiry })
end

-- Takes the ticket's write out of the overlay, unless it is newer than the entry `last`.
function states.settle(site, ticket, last)
  local write = pending(site, ticket)
  if write and not entries.before(last, write.entry) then
    redis.call('HDEL', keys.ticket_overlay(site), ticket)
  end
end

local function is_waiting(site, ticket, write)
  local found = redis.call('XRANGE', site.stream, write.entry, write.entry)[1]
  return entries.before(site.settled, write.entry) and found and found[2][4] == ticket
end

-- One step through the overlay, for the writes that no settle will come for. An issue is dropped.
-- A logout is appended again, which is never wrong. Returns the next cursor.
function states.clean_overlay(site, cursor)
  local page = redis.call('HSCAN', keys.ticket_overlay(site), cursor, 'COUNT', 250)
  for i = 1, #page[2], 2 do
    local ticket, write = page[2][i], parse_write(page[2][i + 1])
    if not is_waiting(site, ticket, write) then
      redis.call('HDEL', keys.ticket_overlay(site), ticket)
      if write.out then
        states.log_out(site, ticket)
      end
    end
  end
  return page[1]
end

return states
