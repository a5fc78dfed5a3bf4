-- The overlay: the writes that came through a function and are not settled yet. It never expires,
-- so a fill can apply it to what MySQL has, and miss none of the backlog.
--
-- Each target has a hash, "<stream>:overlay:<relation>:<id>", from user to pending write:
--   entry    the latest write's stream id
--   state    1 or 0, after that write
--   delta    what the pair's writes added to the count
--   since    when the pair became active, in epoch ms
--   renewed  whether an undo came before that, so that `since` replaces MySQL's time
-- Most pending writes are simple: one add, with a delta of 1. A simple write is stored as its entry
-- alone. The sum of the deltas is the number of writes plus the field EXCESS, which only the other
-- writes have to change.
--
-- A relation with a by_user view also has a set of ids for each user, to find the same writes from
-- that side.
local entries = require('stream.entries')

local overlay = {}

local EXCESS = ' excess' -- no id has a space
local SCAN_COUNT = 250

local function target_key(deployment, relation, id)
  return deployment.stream .. ':overlay:' .. relation.name .. ':' .. id
end

local function user_key(deployment, relation, user)
  return deployment.stream .. ':overlay-by-user:' .. relation.name .. ':' .. user
end

-- Returns the relation's name and the id, if the key is a target's overlay.
function overlay.parse_key(deployment, key)
  local prefix = deployment.stream .. ':overlay:'
  if key:sub(1, #prefix) == prefix then
    return key:match('^([^:]+:[^:]+):(.+)$', #prefix + 1)
  end
end

local function encode(write)
  local renewed = write.renewed and 1 or 0
  return table.concat({ write.entry, write.state, write.delta, write.since, renewed }, ' ')
end

local function is_simple(text)
  return not text:find(' ', 1, true)
end

local function decode(text)
  if not text then
    return nil
  elseif is_simple(text) then
    return { entry = text, state = 1, delta = 1, since = entries.time_ms(text) }
  end
  local entry, state, delta, since, renewed = text:match('^(%S+) (%d) (%S+) (%d+) (%d)$')
  return {
    entry = entry,
    state = tonumber(state),
    delta = tonumber(delta),
    since = since,
    renewed = renewed == '1',
  }
end

function overlay.get(deployment, relation, id, user)
  return decode(redis.call('HGET', target_key(deployment, relation, id), user))
end

function overlay.has_target(deployment, relation, id)
  return redis.call('EXISTS', target_key(deployment, relation, id)) == 1
end

local function sum_of(key, excess)
  return redis.call('HLEN', key) + (excess and excess - 1 or 0)
end

-- What the target's pending writes add to its count.
function overlay.sum(deployment, relation, id)
  local key = target_key(deployment, relation, id)
  return sum_of(key, redis.call('HGET', key, EXCESS))
end

local function move_excess(key, amount)
  if amount ~= 0 and redis.call('HINCRBY', key, EXCESS, amount) == 0 then
    redis.call('HDEL', key, EXCESS)
  end
end

-- Records a write. `cached` is the pair's state as the views have it, if they do. Returns the
-- state before the write, if that is known; what it adds to the count; and the pending write unless
-- that is simple.
function overlay.add(deployment, relation, id, user, state, entry, cached)
  local key = target_key(deployment, relation, id)
  if relation.by_user then
    redis.call('SADD', user_key(deployment, relation, user), id)
  end
  if state == 1 and cached ~= 1 and redis.call('HSETNX', key, user, entry) == 1 then
    return cached, 1
  end
  local earlier = decode(redis.call('HGET', key, user))
  local before = earlier and earlier.state or cached
  -- Most writes change something, so that is the guess. The flush corrects a wrong one.
  local delta = state - (before or 1 - state)
  local write = {
    entry = entry,
    state = state,
    delta = delta + (earlier and earlier.delta or 0),
    since = earlier and earlier.state == 1 and earlier.since or entries.time_ms(entry),
    renewed = state == 0 or earlier and earlier.renewed,
  }
  redis.call('HSET', key, user, encode(write))
  move_excess(key, earlier and delta or delta - 1)
  return before, delta, write
end

local function remove(deployment, relation, id, key, users)
  if #users > 0 then
    redis.call('HDEL', key, unpack(users))
  end
  for i = 1, relation.by_user and #users or 0 do
    redis.call('SREM', user_key(deployment, relation, users[i]), id)
  end
end

-- Removes a pair's pending write, if it has one, without a settle.
function overlay.drop(deployment, relation, id, user)
  local key = target_key(deployment, relation, id)
  local write = decode(redis.call('HGET', key, user))
  move_excess(key, write and 1 - write.delta or 0)
  remove(deployment, relation, id, key, { user })
end

-- Takes since when a pair was active before the write, or "" if it was not. Returns that for after.
local function since_after(write, stored)
  if write.state == 0 then
    return ''
  end
  return (write.renewed or stored == '') and write.since or stored
end

local ALL_SIMPLE = {} -- true at every index, to spare most settles a table

local function all_simple(found, in_batch)
  for i = 2, #found do
    if not (found[i] and is_simple(found[i]) and in_batch(found[i])) then
      return false
    end
    ALL_SIMPLE[i - 1] = true
  end
  return true
end

-- Drops the users' pending writes whose entries are `in_batch`. `times` has what the batch left for
-- each user: since when the pair is active, or "". A newer write stays, its delta is measured from
-- that state, and its own time replaces the batch's in `times`.
--
-- Returns the sum of the target's remaining deltas, and for each user whether a simple write was
-- dropped.
function overlay.settle(deployment, relation, id, users, times, in_batch)
  local key = target_key(deployment, relation, id)
  local found = redis.call('HMGET', key, EXCESS, unpack(users))
  if all_simple(found, in_batch) then
    remove(deployment, relation, id, key, users)
    return sum_of(key, found[1]), ALL_SIMPLE
  end
  local simple, dropped, moved = { unpack(users) }, {}, 0
  for i = 1, #users do
    local text = found[i + 1]
    simple[i] = text and is_simple(text) and in_batch(text)
    local write = not simple[i] and decode(text)
    if write and not in_batch(write.entry) then
      local delta = write.state - (times[i] == '' and 0 or 1)
      moved, write.delta = moved + delta - write.delta, delta
      times[i] = since_after(write, times[i])
      redis.call('HSET', key, users[i], encode(write))
    elseif text then
      moved, dropped[#dropped + 1] = moved + (write and 1 - write.delta or 0), users[i]
    end
  end
  remove(deployment, relation, id, key, dropped)
  move_excess(key, moved)
  local excess = (found[1] or 0) + moved
  return sum_of(key, excess ~= 0 and excess), simple
end

-- One step through a target's pending writes. Returns the next cursor, and the writes, each with
-- its user as `member`.
function overlay.scan_target(deployment, relation, id, cursor)
  local key, writes = target_key(deployment, relation, id), {}
  local page = redis.call('HSCAN', key, cursor, 'COUNT', SCAN_COUNT)
  for i = 1, #page[2], 2 do
    if page[2][i] ~= EXCESS then
      writes[#writes + 1] = decode(page[2][i + 1])
      writes[#writes].member = page[2][i]
    end
  end
  return page[1], writes
end

-- The same for a user's pending writes, each with its target as `member`.
local function scan_user(deployment, relation, user, cursor)
  local key, writes = user_key(deployment, relation, user), {}
  local page = redis.call('SSCAN', key, cursor, 'COUNT', SCAN_COUNT)
  for _, id in ipairs(page[2]) do
    local write = overlay.get(deployment, relation, id, user)
    if write then
      writes[#writes + 1], write.member = write, id
    end
  end
  return page[1], writes
end

-- An application that writes its own keys bypasses the overlay, so the functions below ask
-- stream/unsettled.lua for its views. That is required late, so that the script need not load it.

function overlay.unsettled_changes(deployment, relation, side, key_id)
  return require('stream.unsettled').changes(deployment, relation, side, key_id)
end

-- Returns the state that the pair's pending writes leave in this view, or nil if it has none.
function overlay.pending_state(deployment, view, id, user)
  local write = overlay.get(deployment, view.relation, id, user)
  return view.app_managed and require('stream.unsettled').state(deployment, view.relation, id, user)
    or write and write.state
end

-- One step through the pending changes to a set. Returns the next cursor, and the changes.
function overlay.pending_changes(deployment, view, key_id, cursor)
  if view.app_managed then
    return '0', overlay.unsettled_changes(deployment, view.relation, view.kind, key_id)
  end
  local scan = view.kind == 'by_user' and scan_user or overlay.scan_target
  return scan(deployment, view.relation, key_id, cursor)
end

return overlay
