-- Login tickets: the functions that applications call, and the daemon's fills and settles of them.
-- No error quotes a ticket, since a ticket is a secret.
--
-- A ticket's state has `user` and `expiry_ms`, and `out` if it was logged out. It comes from:
--   the overlay  one hash of unsettled writes, from ticket to "entry user expiry" for an issue or
--                "entry" for a logout
--   the cache    what MySQL has: see login/cache.lua
--
-- The ticket history, a zset "<stream>:ledger", has the digest of each real ticket that Redis has
-- seen, and of each that was logged out, until a day after the ticket expires. So an issue can tell
-- a new ticket from a used one without MySQL, and a row that has missed its logout cannot make the
-- ticket valid again.
local arguments = require('model.arguments')
local cache = require('login.cache')
local deployments = require('stream.deployment')
local entries = require('stream.entries')
local restarts = require('login.restarts')

local tickets = {}

local FIELDS = { 'status', 'user', 'expiry' }
local LIFETIME_LIMIT_MS = 3650 * 24 * 3600 * 1000
local HISTORY_MARGIN_MS = 24 * 3600 * 1000
local PRUNE_LIMIT = 1000 -- of the history, in one call
local UNKNOWN_LOGOUT_LIMIT, UNKNOWN_LOGOUT_PERIOD_MS = 100, 60000

local function history_key(deployment)
  return deployment.stream .. ':ledger'
end

local function history_member(ticket, out)
  return (out and 'out:' or '') .. redis.sha1hex(ticket)
end

local function add_to_history(deployment, ticket, expiry_ms, out)
  local until_ms = expiry_ms + HISTORY_MARGIN_MS
  redis.call('ZADD', history_key(deployment), 'GT', until_ms, history_member(ticket, out))
end

local function in_history(deployment, ticket, out)
  return redis.call('ZSCORE', history_key(deployment), history_member(ticket, out))
end

local function was_seen(deployment, ticket)
  return in_history(deployment, ticket, false) or in_history(deployment, ticket, true)
end

function tickets.overlay_key(deployment)
  return deployment.stream .. ':overlay:tickets'
end

local function parse_write(text)
  local entry, user, expiry = text:match('^(%S+) ?(%S*) ?(%d*)$')
  return { entry = entry, user = user, expiry_ms = tonumber(expiry), out = user == '' }
end

local function pending_write(deployment, ticket)
  local text = redis.call('HGET', tickets.overlay_key(deployment), ticket)
  return text and parse_write(text)
end

-- Returns a state, or cache.ABSENT, or nil if it is unknown. An unsettled state has an `entry`.
local function read_state(ticket_cache, ticket)
  local write = pending_write(ticket_cache.deployment, ticket)
  if write and not write.out and restarts.is_older(ticket_cache.deployment, write.entry) then
    return nil -- until its settle, which tells whether MySQL has a logout
  end
  local values = not write and cache.read(ticket_cache, ticket, FIELDS)
  if not values or values == cache.ABSENT then
    return write or values
  end
  return { out = values[1] == 'out', user = values[2], expiry_ms = tonumber(values[3]) }
end

local function append_logout(deployment, ticket)
  local entry = redis.call('XADD', deployment.stream, '*', 'op', 'ticket_logout', 'ticket', ticket)
  redis.call('HSET', tickets.overlay_key(deployment), ticket, entry)
end

local function open(deployment)
  return cache.open(deployment, 'ticket')
    or arguments.invalid('tickets', 'are off: add the setting `tickets` to the config')
end

local function cold(ticket_cache, ticket)
  cache.request(ticket_cache, { ticket })
  error('COLD the ticket is being loaded: call again in a moment', 0)
end

-- Rounded up to the column's precision, so that a fill brings the same time.
local function expiry_after(deployment, settings, text)
  local now_ms, step_ms = deployments.now_ms(deployment), settings.step_ms
  local most_ms = math.min(settings.max_ms - step_ms - now_ms, LIFETIME_LIMIT_MS)
  return math.ceil((now_ms + arguments.number('lifetime', text, most_ms)) / step_ms) * step_ms
end

-- likesync_ticket_issue: ticket user lifetime_ms -> the expiry, in epoch ms
function tickets.issue(deployment, _, args)
  local ticket_cache = open(deployment)
  arguments.count(args, 3, 3, 'ticket user lifetime_ms')
  local ticket = arguments.id('ticket', ticket_cache.settings.id, args[1])
  local user = arguments.id('user', ticket_cache.settings.user, args[2])
  local expiry_ms = expiry_after(deployment, ticket_cache.settings, args[3])

  local state, seen = read_state(ticket_cache, ticket), was_seen(deployment, ticket)
  if state and state.user == user and not state.out then
    return state.expiry_ms
  elseif seen and not state then
    cold(ticket_cache, ticket)
  elseif seen or (state and state ~= cache.ABSENT) then
    arguments.invalid('ticket', 'is used already: make a new random one')
  end
  deployments.check_backlog(deployment)
  local expiry = string.format('%d', expiry_ms)
  local entry = redis.call('XADD', deployment.stream, '*', 'op', 'ticket_issue', 'ticket', ticket,
    'user', user, 'expiry', expiry)
  redis.call('HSET', tickets.overlay_key(deployment), ticket, entry .. ' ' .. user .. ' ' .. expiry)
  add_to_history(deployment, ticket, expiry_ms)
  return expiry_ms
end

-- likesync_ticket_lookup: ticket -> [user, expiry], or [] unless it is valid
function tickets.lookup(deployment, _, args)
  local ticket_cache = open(deployment)
  arguments.count(args, 1, 1, 'ticket')
  local ticket = arguments.id_or_nil(ticket_cache.settings.id, args[1])
  local state = ticket and (read_state(ticket_cache, ticket) or cold(ticket_cache, ticket))
  if not state or state == cache.ABSENT or state.out then
    return {}
  end
  return state.expiry_ms > deployments.now_ms(deployment) and { state.user, state.expiry_ms } or {}
end

-- Counts a logout of a ticket that may be made up. Returns whether it is within the limit.
local function allows_unknown_logout(deployment)
  local key = deployment.stream .. ':blind-logouts'
  redis.call('SET', key, 0, 'NX', 'PX', UNKNOWN_LOGOUT_PERIOD_MS)
  return redis.call('INCR', key) <= UNKNOWN_LOGOUT_LIMIT
end

-- likesync_ticket_logout: ticket -> 1. Neither a full Redis nor a full backlog refuses it.
function tickets.logout(deployment, _, args)
  local ticket_cache = open(deployment)
  arguments.count(args, 1, 1, 'ticket')
  local ticket = arguments.id_or_nil(ticket_cache.settings.id, args[1])
  local state = ticket and read_state(ticket_cache, ticket)
  if not ticket or (state and state.entry and state.out) then
    return 1
  end
  local is_real = state and state ~= cache.ABSENT and not state.out
    or not state and was_seen(deployment, ticket)
  if is_real or allows_unknown_logout(deployment) then
    append_logout(deployment, ticket)
  elseif not state then
    cold(ticket_cache, ticket)
  end
  return 1
end

-- Caches what MySQL has. `status` is "valid", "out" or "absent".
function tickets.put(ticket_cache, ticket, status, user, expiry)
  if status == 'absent' then
    return cache.put(ticket_cache, ticket, cache.ABSENT)
  end
  status = in_history(ticket_cache.deployment, ticket, true) and 'out' or status
  add_to_history(ticket_cache.deployment, ticket, tonumber(expiry), status == 'out')
  cache.put(ticket_cache, ticket, { 'status', status, 'user', user, 'expiry', expiry })
end

-- Settles a batch that ends at the entry `last`. `stored` has for each: ticket status user expiry.
function tickets.settle(deployment, last, stored)
  local ticket_cache = cache.open(deployment, 'ticket')
  for i = 1, #stored, 4 do
    tickets.put(ticket_cache, unpack(stored, i, i + 3))
    local write = pending_write(deployment, stored[i])
    if write and not entries.before(last, write.entry) then
      redis.call('HDEL', tickets.overlay_key(deployment), stored[i])
    end
  end
  local due = redis.call('ZCOUNT', history_key(deployment), '-inf', deployments.now_ms(deployment))
  if due > 0 then
    redis.call('ZREMRANGEBYRANK', history_key(deployment), 0, math.min(due, PRUNE_LIMIT) - 1)
  end
end

-- One step through the overlay, for the writes whose events the stream has lost. An issue is
-- dropped. A logout is appended again, which is never wrong. Returns the next cursor.
function tickets.clean_overlay(deployment, cursor)
  local page = redis.call('HSCAN', tickets.overlay_key(deployment), cursor, 'COUNT', 250)
  for i = 1, #page[2], 2 do
    local ticket, write = page[2][i], parse_write(page[2][i + 1])
    local flat = entries.before(deployment.settled, write.entry)
      and entries.get(deployment.stream, write.entry)
    if not (flat and flat[4] == ticket) then
      redis.call('HDEL', tickets.overlay_key(deployment), ticket)
      if write.out then
        append_logout(deployment, ticket)
      end
    end
  end
  return page[1]
end

return tickets
