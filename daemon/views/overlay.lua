-- The function writes that are not settled yet.
--
-- Each target has a hash from user to that pair's pending write:
--   entry    the latest write's stream id
--   state    1 or 0, after that write
--   delta    what the pair's writes added to the count
--   since    when the pair came to hold, in epoch ms
--   renewed  whether an undo came before that, so that `since` replaces a stored time
-- Most are "usual": one add, with a delta of 1. Such a write is stored as its entry alone. The sum
-- of the deltas is the number of writes plus one more field, which only the others have to move.
--
-- A relation with a by_user view also has a set of ids for each user, to find the same writes from
-- that side.
local entries = require('stream.entries')
local keys = require('stream.keys')

local overlay = {}

local EXCESS = ' excess' -- no id has a space
local SCAN_COUNT = 250

local function encode(write)
  local renewed = write.renewed and 1 or 0
  return table.concat({ write.entry, write.state, write.delta, write.since, renewed }, ' ')
end

local function is_usual(text)
  return not text:find(' ', 1, true)
end

local function decode(text)
  if not text then
    return nil
  elseif is_usual(text) then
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

function overlay.get(site, relation, id, user)
  return decode(redis.call('HGET', keys.overlay(site, relation, id), user))
end

function overlay.has_target(site, relation, id)
  return redis.call('EXISTS', keys.overlay(site, relation, id)) == 1
end

local function sum_of(key, excess)
  return redis.call('HLEN', key) + (excess and excess - 1 or 0)
end

function overlay.sum(site, relation, id)
  local key = keys.overlay(site, relation, id)
  return sum_of(key, redis.call('HGET', key, EXCESS))
end

local function move_excess(key, amount)
  if amount ~= 0 and redis.call('HINCRBY', key, EXCESS, amount) == 0 then
    redis.call('HDEL', key, EXCESS)
  end
end

-- Notes a write. `cached` is the pair's state as the views have it, if they do. Returns the state
-- before the write, if that is known; what it adds to the count; and the pending write unless that
-- is usual.
function overlay.add(site, relation, id, user, state, entry, cached)
  local key = keys.overlay(site, relation, id)
  if relation.by_user then
    redis.call('SADD', keys.overlay_by_user(site, relation, user), id)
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

local function remove(site, relation, id, key, users)
  if #users > 0 then
    redis.call('HDEL', key, unpack(users))
  end
  for i = 1, relation.by_user and #users or 0 do
    redis.call('SREM', keys.overlay_by_user(site, relation, users[i]), id)
  end
end

-- The users must have pending writes.
function overlay.drop(site, relation, id, users)
  local key = keys.overlay(site, relation, id)
  for _, user in ipairs(users) do
    move_excess(key, 1 - overlay.get(site, relation, id, user).delta)
  end
  remove(site, relation, id, key, users)
end

-- Returns the pair's time after this write, or "" if it does not hold, as `stored` has it before.
local function since_after(write, stored)
  if write.state == 0 then
    return ''
  end
  return (write.renewed or stored == '') and write.since or stored
end

local ALL_USUAL = {}

local function all_usual(found, covers)
  for i = 2, #found do
    if not (found[i] and is_usual(found[i]) and covers(found[i])) then
      return false
    end
    ALL_USUAL[i - 1] = true
  end
  return true
end

-- Drops the pending writes whose entries a batch `covers`. `times` has what the batch left for each
-- of the users: since when the pair holds, or "". A newer write stays, is measured against that
-- from now on, and replaces it in `times`.
--
-- Returns the target's remaining sum, and for each user whether a usual write was dropped.
function overlay.settle(site, relation, id, users, times, covers)
  local key = keys.overlay(site, relation, id)
  local found = redis.call('HMGET', key, EXCESS, unpack(users))
  if all_usual(found, covers) then
    remove(site, relation, id, key, users)
    return sum_of(key, found[1]), ALL_USUAL
  end
  local usual, dropped, moved = { unpack(users) }, {}, 0
  for i = 1, #users do
    local text = found[i + 1]
    usual[i] = text and is_usual(text) and covers(text)
    local write = not usual[i] and decode(text)
    if write and not covers(write.entry) then
      local delta = write.state - (times[i] == '' and 0 or 1)
      moved, write.delta = moved + delta - write.delta, delta
      times[i] = since_after(write, times[i])
      redis.call('HSET', key, users[i], encode(write))
    elseif text then
      moved, dropped[#dropped + 1] = moved + (write and 1 - write.delta or 0), users[i]
    end
  end
  remove(site, relation, id, key, dropped)
  move_excess(key, moved)
  local excess = (found[1] or 0) + moved
  return sum_of(key, excess ~= 0 and excess), usual
end

-- One step through a target's pending writes. Returns the next cursor, and writes by user.
function overlay.scan_target(site, relation, id, cursor)
  local page = redis.call('HSCAN', keys.overlay(site, relation, id), cursor, 'COUNT', SCAN_COUNT)
  local fields, writes = page[2], {}
  for i = 1, #fields, 2 do
    if fields[i] ~= EXCESS then
      writes[fields[i]] = decode(fields[i + 1])
    end
  end
  return page[1], writes
end

-- One step through a user's pending writes. Returns the next cursor, and writes by id.
function overlay.scan_user(site, relation, user, cursor)
  local key = keys.overlay_by_user(site, relation, user)
  local page, writes = redis.call('SSCAN', key, cursor, 'COUNT', SCAN_COUNT), {}
  for _, id in ipairs(page[2]) do
    writes[id] = overlay.get(site, relation, id, user)
  end
  return page[1], writes
end

return overlay
