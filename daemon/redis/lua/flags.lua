-- The flag view. Applications test a flag with EXISTS, so a "no" is a marker of our own.
local keys = require('keys')
local sites = require('sites')

local flags = {}

-- Returns 1, 0, or nil if the cache does not know.
function flags.get(site, view, id, user)
  local key = keys.flag(view, id, user)
  local found = redis.call('MGET', key, keys.marker(site, key))
  return (found[1] and 1) or (found[2] and 0) or nil
end

-- Removes whatever says the opposite of `state`. With `create`, also caches the state.
function flags.put(site, view, id, user, state, create)
  local key = keys.flag(view, id, user)
  local right, wrong, ttl_ms = key, keys.marker(site, key), view.ttl_ms
  if state == 0 then
    right, wrong, ttl_ms = wrong, right, view.no_ttl_ms
  end
  redis.call('DEL', wrong)
  if create then
    sites.store(right, '1', ttl_ms)
  end
end

return flags
