-- The views that hold members: a set, or a zset scored in epoch ms.
--
-- Redis cannot tell an empty set from a missing one, nor a whole set from one that an application's
-- own SADD began after it expired. So a set counts as whole only while its marker holds its size.
--
-- A load builds a staged copy, with a marker of its own, and then swaps it in. Meanwhile every
-- change goes to both copies.
--
-- A change is { member, state, since, renewed }. A member keeps its time unless `renewed`.
local keys = require('keys')
local sites = require('sites')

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

-- Returns the copy's size if it is whole.
local function whole_size(view, copy)
  local size = tonumber(redis.call('GET', copy.marker))
  if not size or redis.pcall(view.sorted and 'ZCARD' or 'SCARD', copy.key) ~= size then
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
    if ttl_ms == 0 then
      redis.call('PERSIST', key)
    else
      redis.call('PEXPIRE', key, ttl_ms)
    end
  end
end

-- Returns nil unless the set is cached.
function sets.size(site, view, subject)
  return whole_size(view, live_copy(site, view, subject))
end

-- Returns 1 or 0. The set must be cached.
function sets.has(view, subject, member)
  local key = keys.view(view, subject)
  if view.sorted then
    return redis.call('ZSCORE', key, member) and 1 or 0
  end
  return redis.call('SISMEMBER', key, member)
end

-- Returns the new size, or nil if the set is not cached.
function sets.change(site, view, subject, changes)
  local staged = staged_copy(site, view, subject)
  local size = whole_size(view, staged)
  if size then
    apply(view, staged, size, changes)
  end
  local live = live_copy(site, view, subject)
  size = whole_size(view, live)
  if size then
    return apply(view, live, size, changes)
  end
  redis.call('UNLINK', live.key, live.marker) -- what is left of it would now be out of date
end

function sets.begin_load(site, view, subject)
  local staged = staged_copy(site, view, subject)
  redis.call('UNLINK', staged.key)
  redis.call('SET', staged.marker, 0, 'PX', STAGED_TTL_MS)
end

-- Adds stored members (ZADD's or SADD's arguments) and then changes to the staged copy.
-- Returns false if that copy was lost, so that the load must begin again.
function sets.stage(site, view, subject, members, changes)
  local staged = staged_copy(site, view, subject)
  local size = whole_size(view, staged)
  if not size then
    return false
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
  redis.call('UNLINK', live.key) -- RENAME would free a large set while all clients wait
  if redis.call('EXISTS', staged.key) == 1 then
    redis.call('RENAME', staged.key, live.key)
  end
  redis.call('RENAME', staged.marker, live.marker)
  expire(live, sites.jitter(view.ttl_ms))
end

return sets
