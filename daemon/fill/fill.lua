-- Installs MySQL snapshots, with the overlay laid over them.
--
-- A fill starts with the epoch and position of the checkpoint in its own snapshot. Snapshot plus
-- overlay is the whole truth only if the cache stands at exactly that position. Otherwise a write
-- would be counted in both or in neither, so the fill is refused with STALE.
--
-- Readers need not wait for the end of a long settle, though. Once it has added the authors' gains,
-- the cache is `fillable` at its position: to lay a state over itself does no harm. Only the count
-- of a target with pending writes must wait, as the snapshot may include their deltas.
local caches = require('login.cache')
local counts = require('views.count')
local flags = require('views.flag')
local keys = require('stream.keys')
local overlay = require('views.overlay')
local queues = require('views.queues')
local recent = require('views.recent')
local rows = require('login.rows')
local sets = require('views.set')
local tail = require('stream.unsettled')
local ticket_states = require('login.ticket_states')

local fill = {}

local function check_snapshot(site, epoch, position)
  if epoch ~= site.epoch or position ~= site.settling or not site.fillable then
    error('STALE the snapshot is at ' .. position .. ' and the cache at ' .. site.settling, 0)
  end
end

local function must_wait(site, view, subject)
  return site.settling ~= site.settled
    and view
    and view.kind == 'count'
    and overlay.has_target(site, view.relation, subject)
end

local function sample(site, queue, count)
  local items = {}
  for _, item in ipairs(queues.peek(site, queue, count)) do
    local name, subject = item:match('^(%S*) ?(.*)$')
    if not must_wait(site, site.settings.views[name], subject) then
      items[#items + 1] = item
    end
  end
  return items
end

-- urgent background -> [position, now, soon, bulk], with up to so many items of each queue.
-- `position` is nil while any fill would be refused.
function fill.wanted(site, args)
  return {
    site.fillable and site.settling,
    sample(site, 'now', args[1]),
    site.full and {} or sample(site, 'soon', args[2]),
    sample(site, 'bulk', args[2]),
  }
end

-- queue item...
function fill.discard(site, args)
  queues.discard(site, table.remove(args, 1), args)
end

local function fill_flag(site, view, subject, state)
  local id, user = subject:match('^(%S+) (%S+)$')
  local write = overlay.get(site, view.relation, id, user)
  state = view.owned and tail.state(site, view.relation, id, user) or write and write.state or state
  flags.fill(site, view, id, user, state)
  if state == 0 then
    recent.forget(site, view, { subject })
  end
end

local function fill_value(site, view, subject, value)
  if view.kind == 'flag' then
    fill_flag(site, view, subject, value)
  else
    local pending = view.kind == 'count' and overlay.sum(site, view.relation, subject) or 0
    counts.put(site, view, subject, math.max(value + pending, 0), true)
  end
end

-- epoch position view, then for each key: subject value. For counts, flags and likes received.
function fill.values(site, args)
  check_snapshot(site, args[1], args[2])
  local view, subjects = site.settings.views[args[3]], {}
  for i = 4, #args, 2 do
    if not must_wait(site, view, args[i]) then
      fill_value(site, view, args[i], tonumber(args[i + 1]))
      subjects[#subjects + 1] = args[i]
    end
  end
  queues.remove(site, view, subjects)
end

-- view, then for each key: subject delta. For the numbers that the application writes: see
-- jobs/numbers.h. A key that holds no number counts as 0.
function fill.adjust(site, args)
  local view, subjects = site.settings.views[args[1]], {}
  for i = 2, #args, 2 do
    local key = keys.view(view, args[i])
    local exists, delta = redis.call('EXISTS', key) == 1, args[i + 1]
    if (exists and not view.held) or (not exists and delta ~= '0') then
      if not tonumber(redis.pcall('INCRBY', key, delta)) then
        redis.call('SET', key, delta)
      end
    end
    subjects[#subjects + 1] = args[i]
  end
  queues.remove(site, view, subjects)
end

local function pending_changes(site, view, subject, cursor)
  if view.owned then
    return '0', tail.changes(site, view, subject)
  end
  local scan = view.kind == 'by_user' and overlay.scan_user or overlay.scan_target
  local next_cursor, writes = scan(site, view.relation, subject, cursor)
  local changes = {}
  for member, write in pairs(writes) do
    write.member = member
    changes[#changes + 1] = write
  end
  return next_cursor, changes
end

-- One step in the load of a set: epoch position view subject first cursor, then stored members
-- as ZADD or SADD takes them.
--
-- Each step has a snapshot of its own, since writes and settles keep the staged copy up to date.
-- `cursor` is empty while more stored members follow. From then on it walks through the overlay,
-- starting at 0. Replies with the next cursor, or "done", or "lost" if the load must begin again.
function fill.members(site, args)
  check_snapshot(site, args[1], args[2])
  local view, subject, cursor = site.settings.views[args[3]], args[4], args[6]
  local changes = {}
  if cursor ~= '' then
    cursor, changes = pending_changes(site, view, subject, cursor)
  end
  if args[5] == '1' then
    sets.begin_load(site, view, subject)
  end
  if not sets.stage(site, view, subject, { unpack(args, 7) }, changes) then
    return 'lost'
  elseif cursor ~= '0' then
    return cursor
  end
  sets.finish_load(site, view, subject)
  queues.remove(site, view, { subject })
  return 'done'
end

-- cache count -> the rows or tickets that wait for a fill: id mark...
function fill.asked(site, args)
  return caches.asked(site, args[1], args[2])
end

-- epoch position cache, then for each row: id mark n, and n values
function fill.rows(site, args)
  check_snapshot(site, args[1], args[2])
  local cache, at = caches.open(site, args[3]), 4
  while at <= #args do
    local last = at + 2 + args[at + 2]
    if caches.is_waiting(cache, args[at], args[at + 1]) then
      rows.put(cache, args[at], { unpack(args, at + 3, last) })
    end
    at = last + 1
  end
end

-- epoch position, then for each ticket: mark ticket status user expiry
function fill.tickets(site, args)
  check_snapshot(site, args[1], args[2])
  local cache = caches.open(site, 'ticket')
  for i = 3, #args, 5 do
    if caches.is_waiting(cache, args[i + 1], args[i]) then
      ticket_states.put(cache, unpack(args, i + 1, i + 4))
    end
  end
end

-- view subject... -> the length of the bulk queue. With no arguments it only counts.
function fill.request(site, args)
  if #args > 0 then
    local view = site.settings.views[args[1]]
    if not view then
      error('INVALID the daemon does not know the view ' .. args[1] .. ': restart it', 0)
    end
    queues.add(site, 'bulk', view, { unpack(args, 2) })
    queues.ring(site)
  end
  return queues.size(site, 'bulk')
end

return fill
