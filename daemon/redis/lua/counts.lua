-- The views that hold one number: a target's count, and a user's likes received.
local keys = require('keys')
local sites = require('sites')

local counts = {}

-- Returns nil unless a count is cached. MGET reads a key of another type as missing.
function counts.get(view, subject)
  local value = redis.call('MGET', keys.view(view, subject))[1]
  return value and value:find('^%d+$') and tonumber(value) or nil
end

-- Replaces a cached count. With `create`, also one that is not cached.
function counts.put(view, subject, count, create)
  local key = keys.view(view, subject)
  if create or redis.call('EXISTS', key) == 1 then
    sites.store(key, math.max(count, 0), view.ttl_ms)
  end
end

-- Moves a cached count, and returns it.
function counts.add(view, subject, delta)
  local count = counts.get(view, subject)
  if count and delta ~= 0 then
    count = math.max(count + delta, 0)
    redis.call('SET', keys.view(view, subject), count, 'KEEPTTL')
  end
  return count
end

return counts
