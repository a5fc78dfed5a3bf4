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

-- Unlinks some of the sets that are due, with their markers.
function large_sets.unlink_due(deployment)
  local earliest = redis.call('ZREVRANGE', schedule_key(deployment), -20, -1, 'WITHSCORES')
  for i = 1, #earliest, 2 do
    if tonumber(earliest[i + 1]) <= deployments.now_ms(deployment) then
      local key, ttl_ms = earliest[i], redis.call('PTTL', earliest[i])
      redis.call('ZREM', schedule_key(deployment), key)
      if ttl_ms > MARGIN_MAX_MS then -- The key has been replaced since.
        schedule(deployment, key, ttl_ms)
      elseif ttl_ms >= 0 then
        redis.call('UNLINK', key, deployment.marker_prefix .. key)
      end
    end
  end
end

return large_sets
