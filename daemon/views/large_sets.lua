-- Unlinks each large set shortly before it would expire. Unless `lazyfree-lazy-expire` is on, Redis
-- frees an expired key while all clients wait, which is most of a second for a million members.
--
-- The zset "<stream>:large" has the sets' names, scored by when to unlink them, in epoch ms.
local deployments = require('stream.deployment')

local large_sets = {}

local LARGE = 2000 -- members
local MARGIN_MAX_MS = 10000

local function schedule_key(deployment)
  return deployment.stream .. ':large'
end

-- The margin is less than the last eighth of a lifetime, in which keep-warm replaces the set.
local function schedule(deployment, key, ttl_ms)
  local due_ms = deployments.now_ms(deployment) + ttl_ms - math.min(ttl_ms / 16, MARGIN_MAX_MS)
  redis.call('ZADD', schedule_key(deployment), math.floor(due_ms), key)
end

-- Call this when a set has got a new TTL.
function large_sets.note_ttl(deployment, key, size, ttl_ms)
  if size >= LARGE and ttl_ms then
    schedule(deployment, key, tonumber(ttl_ms))
  end
end

-- Call this when a set may have grown.
function large_sets.note_size(deployment, key, size)
  if size >= LARGE and not redis.call('ZSCORE', schedule_key(deployment), key) then
    local ttl_ms = redis.call('PTTL', key)
    large_sets.note_ttl(deployment, key, size, ttl_ms > 0 and ttl_ms)
  end
end

-- A set whose size is not its marker's has been written by the application. It may have members
-- that MySQL lacks, and the application may yet renew its TTL.
local function unlink_if_unchanged(deployment, key)
  local marker, ttl_ms = deployment.marker_prefix .. key, redis.call('PTTL', key)
  local size = tonumber(redis.pcall('SCARD', key)) or tonumber(redis.pcall('ZCARD', key))
  if ttl_ms < 0 or not size or size ~= tonumber(redis.call('GET', marker)) then
    return
  elseif ttl_ms > MARGIN_MAX_MS then -- The set has been filled again.
    schedule(deployment, key, ttl_ms)
  else
    redis.call('UNLINK', key, marker)
  end
end

-- Unlinks some of the sets that are due, with their markers.
function large_sets.unlink_due(deployment)
  local earliest = redis.call('ZREVRANGE', schedule_key(deployment), -20, -1, 'WITHSCORES')
  for i = 1, #earliest, 2 do
    if tonumber(earliest[i + 1]) <= deployments.now_ms(deployment) then
      redis.call('ZREM', schedule_key(deployment), earliest[i])
      unlink_if_unchanged(deployment, earliest[i])
    end
  end
end

return large_sets
