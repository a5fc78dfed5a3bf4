-- The flag view. Applications test a flag with EXISTS, so a "no" is a marker of our own.
-- Some have written "0" for a no, which is taken as that.
local keys = require('keys')
local sites = require('sites')

local flags = {}

function flags.is_set(view, id, user)
  local value = redis.call('MGET', keys.flag(view, id, user))[1]
  return value and value ~= '0'
end

-- Returns 1, 0, or nil if the cache does not know.
function flags.get(site, view, id, user)
  local key = keys.flag(view, id, user)
  local found = redis.call('MGET', key, keys.marker(site, key))
  if found[1] and found[1] ~= '0' then
    return 1
  end
  return (found[1] or found[2] or view.owned) and 0 or nil
end

-- Removes whatever says the opposite of `state`. With `create`, also caches the state.
function flags.put(site, view, id, user, state, create)
  local key = keys.flag(view, id, user)
  local right, wrong, ttl_ms = key, keys.marker(site, key), view.ttl_ms
  if state == 0 then
    right, wrong, ttl_ms = wrong, right, view.no_ttl_ms
  end
  redis.call('DEL', wrong)
  local in_place = (view.held or not create) and redis.call('SET', right, '1', 'XX', 'KEEPTTL')
  if create and not in_place then
    sites.store(right, '1', sites.lifetime(site, ttl_ms))
  end
end

-- For a fill, which leaves alone a flag that may be the only copy.
function flags.fill(site, view, id, user, state)
  local key = keys.flag(view, id, user)
  if view.held and redis.call('EXISTS', key) == 1 then
    return
  elseif not view.owned then
    flags.put(site, view, id, user, state, true)
  elseif (state == 1) ~= (flags.is_set(view, id, user) or false) then
    redis.call(unpack(state == 1 and { 'SET', key, '1' } or { 'DEL', key }))
  end
end

return flags
