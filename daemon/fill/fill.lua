-- Hands out the keys that wait for a fill, and installs what the daemon has read for them in MySQL.
--
-- A fill starts with the epoch and position of the checkpoint in its own MySQL snapshot. Snapshot
-- plus overlay is the whole truth only if the cache is at exactly that position. Otherwise a write
-- would be counted in both or in neither, so the fill is refused with STALE.
--
-- With partitions, the position is followed by a space and the snapshot's batch number, which does
-- the same for users' views: see flush/user_views.c.
--
-- Readers need not wait for the end of a long settle, though. Once it has changed the authors'
-- likes received, the cache is `fillable` at its position, since applying a pair's state twice does
-- no harm. Only a count with pending writes must wait, as the snapshot may include them already.
local cache = require('login.cache')
local keep_warm = require('fill.keep_warm')
local large_sets = require('views.large_sets')
local overlay = require('views.overlay')
local queues = require('views.queues')
local ranking = require('views.ranking')
local rows = require('login.rows')
local tickets = require('login.tickets')
local views = require('views.views')

local fill = {}

local function check_snapshot(deployment, epoch, position)
  local users = deployment.users_settled
  local settling = users and deployment.settling .. ' ' .. users or deployment.settling
  if epoch ~= deployment.epoch or position ~= settling or not deployment.fillable then
    error('STALE the snapshot is at ' .. position .. ' and the cache at ' .. settling, 0)
  end
end

local function must_wait(deployment, view, key_id)
  return view and (overlay.lacks_index(deployment, view)
    or deployment.settling ~= deployment.settled and view:has_pending(deployment, key_id))
end

local function without_waiting(deployment, members)
  local all, ready = views.all(deployment), {}
  for _, member in ipairs(members) do
    local name, key_id = member:match('^(%S*) ?(.*)$')
    if not must_wait(deployment, all[name], key_id) then
      ready[#ready + 1] = member
    end
  end
  return ready
end

-- While fills are refused, the daemon asks every millisecond. One member tells it to go on asking.
local function sample(deployment, queue, count)
  local key = queues.key(deployment, queue)
  if not deployment.fillable then
    return redis.call('SRANDMEMBER', key, math.min(count, 1))
  end
  return without_waiting(deployment, redis.call('SRANDMEMBER', key, count))
end

-- The overflow's first members and those of "now" alternate, as a round may not get to them all.
local function sample_urgent(deployment, count)
  local ranked = ranking.first(queues.key(deployment, 'overflow'), count)
  local now, members = sample(deployment, 'now', count), {}
  ranked = without_waiting(deployment, ranked)
  for i = 1, math.max(#ranked, #now) do
    members[#members + 1] = ranked[i]
    members[#members + 1] = now[i]
  end
  return members
end

-- Returns the members that are not in the set `taken`, and adds them to it.
local function take_new(taken, members)
  local new = {}
  for _, member in ipairs(members) do
    if not taken[member] then
      new[#new + 1], taken[member] = member, true
    end
  end
  return new
end

-- A caller whose request goes to the overflow does not record the key as used, since the request
-- may be dropped. So that is done just before the fill, which undoes it if the id is made up.
local function keep_if_overflowed(deployment, view, key_id)
  if redis.call('ZSCORE', queues.key(deployment, 'overflow'), view.name .. ' ' .. key_id) then
    queues.keep_after_read(deployment, view, { key_id })
  end
end

-- likesync__wanted: urgent background -> [position, now, soon, bulk, batch number]
-- Returns up to `urgent` members each of "now" and its overflow, and up to `background` of each
-- other queue. A member of several queues is returned once, since its fill removes it from all.
-- `position` is nil while any fill would be refused.
function fill.queued_keys(deployment, args)
  large_sets.unlink_due(deployment) -- The daemon makes this call many times a second, even if idle.
  if not deployment.full and queues.size(deployment, 'soon') < tonumber(args[2]) then
    keep_warm.take_later(deployment)
  end
  local taken = {}
  local now = take_new(taken, sample_urgent(deployment, args[1]))
  local soon = take_new(taken, deployment.full and {} or sample(deployment, 'soon', args[2]))
  local bulk = take_new(taken, sample(deployment, 'bulk', args[2]))
  return { deployment.fillable and deployment.settling, now, soon, bulk, deployment.users_settled }
end

-- likesync__discard: queue member... -> nil
-- Removes them without a fill.
function fill.discard(deployment, args)
  queues.discard(deployment, table.remove(args, 1), args)
end

-- likesync__request: [view key_id...] -> the length of the bulk queue, after adding these keys
function fill.request(deployment, args)
  if #args > 0 then
    local view = views.all(deployment)[args[1]]
      or error('INVALID the daemon does not know the view ' .. args[1] .. ': restart it', 0)
    queues.add(deployment, 'bulk', view, { unpack(args, 2) })
    queues.wake_daemon(deployment)
  end
  return queues.size(deployment, 'bulk')
end

-- likesync__fill_values: epoch position view, then for each key: key_id value -> nil
-- For counts, flags and likes received. A number's value is "" if MySQL does not know the id.
function fill.values(deployment, args)
  check_snapshot(deployment, args[1], args[2])
  local view, filled = views.all(deployment)[args[3]], {}
  for i = 4, #args, 2 do
    if not must_wait(deployment, view, args[i]) then
      keep_if_overflowed(deployment, view, args[i])
      view:fill_value(deployment, args[i], tonumber(args[i + 1]))
      filled[#filled + 1] = args[i]
    end
  end
  queues.remove(deployment, view, filled)
end

-- likesync__adjust: view, then for each key: key_id delta -> nil
-- An application goes on with INCR and DECR on its own numbers, so they are moved rather than set.
function fill.adjust(deployment, args)
  local view, filled = views.all(deployment)[args[1]], {}
  for i = 2, #args, 2 do
    view:adjust(args[i], args[i + 1])
    filled[#filled + 1] = args[i]
  end
  queues.remove(deployment, view, filled)
end

-- likesync__fill_members: epoch position view key_id step cursor, then MySQL's members as ZADD or
-- SADD takes them -> the next cursor, or "done", or "lost" if the fill must begin again
--
-- One step in the fill of a set. Each step has a snapshot of its own, since writes and settles keep
-- the staged copy up to date. `cursor` is empty while more of MySQL's members follow. From then on
-- it walks through the overlay, starting at 0. `step` is 1 for the first step and then 0, or
-- "absent" for the first if MySQL does not know the id. views/capped.lua has one more first step.
function fill.members(deployment, args)
  check_snapshot(deployment, args[1], args[2])
  local view, key_id = views.all(deployment)[args[3]], args[4]
  keep_if_overflowed(deployment, view, key_id)
  local reply = view:fill_members(deployment, key_id, args[5], args[6], { unpack(args, 7) })
  if reply == 'done' then
    queues.remove(deployment, view, { key_id })
  end
  return reply
end

-- likesync__asked: cache count -> id, request time... of the rows or tickets to fill next
function fill.queued_rows(deployment, args)
  return cache.queued(cache.open(deployment, args[1]), tonumber(args[2]))
end

-- likesync__fill_rows: epoch position cache, then for each: id, request time, n, n values -> nil
function fill.rows(deployment, args)
  check_snapshot(deployment, args[1], args[2])
  local row_cache, at = cache.open(deployment, args[3]), 4
  while at <= #args do
    local last = at + 2 + args[at + 2]
    if cache.is_queued(row_cache, args[at], args[at + 1]) then
      rows.put(row_cache, args[at], { unpack(args, at + 3, last) })
    end
    at = last + 1
  end
end

-- likesync__fill_tickets: epoch position, then for each: request time, ticket status user expiry
-- -> nil
function fill.tickets(deployment, args)
  check_snapshot(deployment, args[1], args[2])
  local ticket_cache = cache.open(deployment, 'ticket')
  for i = 3, #args, 5 do
    if cache.is_queued(ticket_cache, args[i + 1], args[i]) then
      tickets.put(ticket_cache, unpack(args, i + 1, i + 4))
    end
  end
end

return fill
