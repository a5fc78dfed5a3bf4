-- The flag view. Applications test a flag with EXISTS, so a "no" is a marker of our own.
-- Some have written "0" for a no, which is taken as that.
local keys = require('stream.keys')
local sites = require('stream.deployment')

local flags = {}

function flags.is_set(view, id, user)
  local value = redis.call('MGET', keys.flag(view, id, user))[1]
  return value and value ~= '0'
end

-- Takes what MGET found for a flag and its marker. Returns 1, 0, or nil if the cache does not know.
function flags.parse(view, value, marker)
  if value and value ~= '0' then
    return 1
  end
  return (value or marker or view.owned) and 0 or nil
end

function flags.get(site, view, id, user)
  local key = keys.flag(view, id, user)
  return flags.parse(view, unpack(redis.call('MGET', key, keys.marker(site, key))))
end

-- Returns the user's state on each id, or false where it is unknown.
function flags.get_all(site, view, ids, user)
  local states, n = { unpack(ids) }, #ids
  local found = n > 0 and redis.call('MGET', unpack(keys.flags_and_markers(site, view, ids, user)))
  for i = 1, n do
    states[i] = not found[i] and found[n + i] and 0 or flags.parse(view, found[i]) or false
  end
  return states
end

-- Caches a state, of which nothing says the opposite. It takes the flag's key and its marker.
function flags.store(site, view, key, marker, state)
  key = state == 1 and key or marker
  if not (view.held and redis.call('SET', key, '1', 'XX', 'KEEPTTL')) then
    sites.store(key, '1', sites.lifetime(site, state == 1 and view.ttl_ms or view.no_ttl_ms))
  end
end

-- Removes whatever says the opposite of `state`. With `create`, also caches the state.
function flags.put(site, view, id, user, state, create)
  local key = keys.flag(view, id, user)
  local marker = keys.marker(site, key)
  redis.call('DEL', state == 1 and marker or key)
  if create then
    flags.store(site, view, key, marker, state)
  elseif state == 1 then
    redis.call('SET', key, '1', 'XX', 'KEEPTTL')
  end
end

-- For pairs that hold, and whose flags are most likely there: sets those that are not.
function flags.restore(site, view, ids, users)
  local names = { unpack(ids) }
  for i = 1, #ids do
    names[i] = keys.flag(view, ids[i], users[i])
  end
  local found = #ids > 0 and redis.call('MGET', unpack(names))
  for i = 1, #ids do
    if found[i] ~= '1' then
      flags.put(site, view, ids[i], users[i], 1, true)
    end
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
