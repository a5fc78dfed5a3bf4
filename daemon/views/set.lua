-- The views that hold members: a set, or a zset scored in epoch ms.
--
-- Redis cannot tell an empty set from a missing one, nor a whole set from one that an application's
-- own SADD began after it expired. So a set counts as whole only while its marker holds its size.
--
-- A load builds a staged copy, with a marker of its own, and then swaps it in. Meanwhile every
-- change goes to both copies.
--
-- An application's own set has no marker: one that is `owned`, or one from before likesync while
-- its view is `held`. It counts as whole as it stands.
--
-- A change is { member, state, since, renewed }. A member keeps its time unless `renewed`.
local keys = require('stream.keys')
local sites = require('stream.deployment')

local sets = {}

local STAGED_TTL_MS = 10 * 60 * 1000 -- from the last step of a load that was abandoned

local function live_copy(site, view, subject)
  local key = keys.view(view, subject)
  return { key = key, marker = keys.marker(site, key), expires = view.ttl_ms > 0 }
end

local function staged_copy(site, view, subject)
  local key = keys.staged(site, keys.view(view, subject))
  return { key = key, marker = keys.marker(site, key), expires = true }
end

-- Returns nil for a key of another type.
function sets.count(view, key)
  return tonumber(redis.pcall(view.sorted and 'ZCARD' or 'SCARD', key))
end

-- Returns the member's score, or "0" if it has none; nil if it is not there.
function sets.lookup(view, subject, member)
  local key = keys.view(view, subject)
  local found = redis.pcall(view.sorted and 'ZSCORE' or 'SISMEMBER', key, member)
  return found == 1 and '0' or type(found) == 'string' and found or nil
end

-- Returns the copy's size if it is whole.
local function whole_size(view, copy)
  local size = tonumber(redis.call('GET', copy.marker))
  if not size or sets.count(view, copy.key) ~= size then
    return nil
  end
  -- Someone else's set can have the right size by chance, but not our lifetime.
  if size > 0 and copy.expires and redis.call('PTTL', copy.key) == -1 then
    return nil
  end
  return size
end

-- Returns by how much the set grew.
local function apply_one(view, key, change)
  if change.state == 0 then
    return -redis.call(view.sorted and 'ZREM' or 'SREM', key, change.member)
  elseif not view.sorted then
    return redis.call('SADD', key, change.member)
  elseif change.renewed then
    return redis.call('ZADD', key, change.since, change.member)
  end
  return redis.call('ZADD', key, 'NX', change.since, change.member)
end

local function apply(view, copy, size, changes)
  local before, was_empty = size, false
  for _, change in ipairs(changes) do
    was_empty = was_empty or size == 0
    size = size + apply_one(view, copy.key, change)
  end
  if size ~= before then
    redis.call('SET', copy.marker, size, 'KEEPTTL')
  end
  if was_empty and size > 0 then -- Redis made the key anew, without a lifetime
    local deadline = redis.call('PEXPIRETIME', copy.marker)
    if deadline > 0 then
      redis.call('PEXPIREAT', copy.key, deadline)
    end
  end
  return size
end

local function expire(copy, ttl_ms)
  for _, key in ipairs({ copy.key, copy.marker }) do
    if not ttl_ms then
      redis.call('PERSIST', key)
    else
      redis.call('PEXPIRE', key, ttl_ms)
    end
  end
end

local function held_size(view, live)
  local size = view.held and sets.count(view, live.key)
  return size and size > 0 and size or nil
end

-- Returns nil unless the set is cached.
function sets.size(site, view, subject)
  local live = live_copy(site, view, subject)
  if view.owned then
    return sets.count(view, live.key) or 0
  end
  return whole_size(view, live) or held_size(view, live)
end

-- Returns 1 or 0. The set must be cached.
function sets.has(view, subject, member)
  return sets.lookup(view, subject, member) and 1 or 0
end

-- Its members keep their times, which MySQL may not know yet.
local function change_held(view, live, changes)
  local size = held_size(view, live)
  for _, change in ipairs(size and changes or {}) do
    local kept = { member = change.member, state = change.state, since = change.since }
    size = size + apply_one(view, live.key, kept)
  end
  redis.call('DEL', live.marker)
  return size, size ~= nil
end

-- Returns the new size, or nil if the set is not cached; and whether it is from before likesync.
function sets.change(site, view, subject, changes)
  local staged = staged_copy(site, view, subject)
  local size = whole_size(view, staged)
  if size then
    apply(view, staged, size, changes)
  end
  if view.owned then
    return nil
  end
  local live = live_copy(site, view, subject)
  size = whole_size(view, live)
  if size then
    return apply(view, live, size, changes)
  elseif view.held then
    return change_held(view, live, changes)
  end
  redis.call('UNLINK', live.key, live.marker) -- what is left of it would now be out of date
end

function sets.begin_load(site, view, subject)
  local staged = staged_copy(site, view, subject)
  redis.call('UNLINK', staged.key)
  redis.call('SET', staged.marker, 0, 'PX', STAGED_TTL_MS)
end

-- The application reads its clock once for each zset, so its scores can differ from the row's time.
local function keep_scores(view, subject, members, changes)
  for i = 2, #members, 2 do
    members[i - 1] = sets.lookup(view, subject, members[i]) or members[i - 1]
  end
  for _, change in ipairs(changes) do
    change.since = sets.lookup(view, subject, change.member) or change.since
    change.renewed = true
  end
end

-- Adds stored members (ZADD's or SADD's arguments) and then changes to the staged copy.
-- Returns false if that copy was lost, so that the load must begin again.
function sets.stage(site, view, subject, members, changes)
  local staged = staged_copy(site, view, subject)
  local size = whole_size(view, staged)
  if not size then
    return false
  end
  if view.owned and view.sorted then
    keep_scores(view, subject, members, changes)
  end
  if #members > 0 then
    if view.sorted then -- Of duplicate rows, the first counts.
      size = size + redis.call('ZADD', staged.key, 'LT', unpack(members))
    else
      size = size + redis.call('SADD', staged.key, unpack(members))
    end
    redis.call('SET', staged.marker, size)
  end
  apply(view, staged, size, changes)
  expire(staged, STAGED_TTL_MS)
  return true
end

function sets.finish_load(site, view, subject)
  local live, staged = live_copy(site, view, subject), staged_copy(site, view, subject)
  if view.held and redis.call('EXISTS', live.key) == 1 and not whole_size(view, live) then
    redis.call('UNLINK', staged.key, staged.marker)
    return
  end
  redis.call('UNLINK', live.key) -- RENAME would free a large set while all clients wait
  if redis.call('EXISTS', staged.key) == 1 then
    redis.call('RENAME', staged.key, live.key)
  end
  if view.owned then
    redis.call('DEL', staged.marker, live.marker)
    redis.call('PERSIST', live.key)
  else
    redis.call('RENAME', staged.marker, live.marker)
    expire(live, sites.lifetime(site, view.ttl_ms))
  end
end

return sets
