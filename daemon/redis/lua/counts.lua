-- The views that hold one number: a target's count, and a user's likes received.
local keys = require('keys')
local sites = require('sites')

local counts = {}

-- Returns nil unless the key holds a number. MGET reads a key of another type as missing.
-- An application's own count can drift below 0.
function counts.read(view, subject)
  local value = redis.call('MGET', keys.view(view, subject))[1]
  local pattern = (view.held or view.owned) and '^-?%d+$' or '^%d+$'
  return value and #value < 16 and value:find(pattern) and math.max(tonumber(value), 0) or nil
end

-- Returns nil unless a count is cached.
function counts.get(view, subject)
  return counts.read(view, subject) or view.owned and 0 or nil
end

-- Replaces a cached count. With `create`, also one that is not cached.
-- While the view is held, a marker tells our counts from those that must stay.
function counts.put(site, view, subject, count, create)
  local key = keys.view(view, subject)
  if view.owned or not (create or redis.call('EXISTS', key) == 1) then
    return
  end
  local ttl_ms = sites.lifetime(site, view.ttl_ms)
  if view.held then
    local marker = keys.marker(site, key)
    if redis.call('EXISTS', key) > redis.call('EXISTS', marker) then
      return
    end
    sites.store(marker, 1, ttl_ms > 0 and ttl_ms + 1 or 0)
  end
  sites.store(key, math.max(count, 0), ttl_ms)
end

-- Moves a cached count, and returns it.
function counts.add(view, subject, delta)
  local count = counts.read(view, subject)
  if count and delta ~= 0 then
    count = math.max(count + delta, 0)
    redis.call('SET', keys.view(view, subject), count, 'KEEPTTL')
  end
  return count
end

return counts
