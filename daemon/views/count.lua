-- The views that hold one number: a target's count, and a user's likes received.
local keys = require('stream.keys')
local sites = require('stream.deployment')

local counts = {}

local small = {} -- the counts of up to four digits, by their text: to parse one costs far more

-- Takes what MGET found, which reads a key of another type as missing. Returns nil unless that is
-- a number. An application's own count can drift below 0.
function counts.parse(view, value)
  if small[value] or not value or #value >= 16 then
    return small[value]
  elseif value:find('^%d+$') then
    small[value] = #value <= 4 and value + 0 or nil
    return value + 0
  end
  return (view.held or view.owned) and value:find('^-%d+$') and 0 or nil
end

function counts.read(view, subject)
  return counts.parse(view, redis.call('MGET', keys.view(view, subject))[1])
end

-- Returns each count, or false where none is cached.
function counts.get_all(view, subjects)
  local found = #subjects > 0 and redis.call('MGET', unpack(keys.views(view, subjects))) or {}
  for i = 1, #found do
    found[i] = small[found[i]] or counts.parse(view, found[i]) or view.owned and 0
  end
  return found
end

-- Returns nil unless a count is cached.
function counts.get(view, subject)
  return counts.read(view, subject) or view.owned and 0 or nil
end

-- While the view is held, a marker tells our counts from those that must stay.
function counts.is_foreign(site, view, subject)
  local key = view.held and keys.view(view, subject)
  return key and redis.call('EXISTS', key) > redis.call('EXISTS', keys.marker(site, key))
end

-- Replaces a cached count. With `create`, also one that is not cached.
function counts.put(site, view, subject, count, create)
  local key = keys.view(view, subject)
  if view.owned or not (create or redis.call('EXISTS', key) == 1) then
    return
  elseif counts.is_foreign(site, view, subject) then
    return
  end
  local ttl_ms = sites.lifetime(site, view.ttl_ms)
  if view.held then
    sites.store(keys.marker(site, key), '1', ttl_ms and ttl_ms + 1)
  end
  sites.store(key, count, ttl_ms)
end

-- Moves a cached count, of which the caller has just read the value. Returns the new one.
function counts.add(view, subject, count, delta)
  local key, sum = keys.view(view, subject), math.max(count + delta, 0)
  -- INCR is the cheapest, but cannot be trusted with what someone else wrote: "-1", or "07".
  if sum ~= count and not (delta == 1 and redis.pcall('INCR', key) == sum) then
    redis.call('SET', key, sum, 'KEEPTTL')
  end
  return sum
end

return counts
