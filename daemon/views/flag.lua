-- The flag view: one string key for each active pair. views/views.lua lists the operations.
--
-- Applications test a flag with EXISTS, so an inactive pair has no key, and is cached as the key's
-- marker instead. Some applications write "0" for an inactive pair, which is read as that.
local deployments = require('stream.deployment')
local overlay = require('views.overlay')
local queues = require('views.queues')

local flag = {}

local function split(key_id)
  return key_id:match('^(%S+) (%S+)$')
end

local function key_of(view, id, user)
  if view.user_first then
    id, user = user, id
  end
  return view.prefix .. id .. view.infix .. user .. view.suffix
end

function flag.key(view, key_id)
  return key_of(view, split(key_id))
end

function flag.key_id(_, id, user)
  return id .. ' ' .. user
end

-- Takes what MGET found for a flag and its marker. Returns the state, or nil if it is not cached.
local function parse(view, value, marker)
  if value and value ~= '0' then
    return 1
  end
  return (value or marker or view.app_managed) and 0 or nil
end

-- Caches a state. The caller has removed whatever says the opposite.
local function store(view, deployment, key, marker, state)
  key = state == 1 and key or marker
  if not (view.awaiting_import and redis.call('SET', key, '1', 'XX', 'KEEPTTL')) then
    local ttl_ms = deployments.ttl_ms(deployment, state == 1 and view.ttl_ms or view.no_ttl_ms)
    deployments.set_string(key, '1', ttl_ms)
  end
end

-- Removes whatever says the opposite of `state`. With `create`, also caches the state.
local function replace(view, deployment, key, state, create)
  local marker = deployment.marker_prefix .. key
  redis.call('DEL', state == 1 and marker or key)
  if create then
    store(view, deployment, key, marker, state)
  elseif state == 1 then
    redis.call('SET', key, '1', 'XX', 'KEEPTTL')
  end
end

function flag.read_states(view, deployment, ids, user, states)
  local head, tail = view.prefix, view.infix .. user .. view.suffix
  if view.user_first then
    head, tail = view.prefix .. user .. view.infix, view.suffix
  end
  local marker_head, n, keys = deployment.marker_prefix .. head, #ids, { unpack(ids, 1, 2 * #ids) }
  for i = 1, n do
    keys[i], keys[n + i] = head .. ids[i] .. tail, marker_head .. ids[i] .. tail
  end
  local found = n > 0 and redis.call('MGET', unpack(keys, 1, 2 * n))
  for i = 1, n do
    states[i] = states[i] or not found[i] and found[n + i] and 0 or parse(view, found[i])
  end
end

function flag.keep_states(view, deployment, ids, user)
  local key_ids = {}
  for i = 1, #ids do
    key_ids[i] = ids[i] .. ' ' .. user
  end
  queues.keep_after_read(deployment, view, key_ids)
end

function flag.prefetch(view, deployment, write)
  local keys, key = write.keys, key_of(view, write.id, write.user)
  local slot = #keys + 1
  view.slot, keys[slot], keys[slot + 1] = slot, key, deployment.marker_prefix .. key
end

function flag.state_before(view, _, write)
  return parse(view, write.values[view.slot], write.values[view.slot + 1])
end

function flag.write(view, deployment, write)
  local slot, state = view.slot, write.state
  local key, marker = write.keys[slot], write.keys[slot + 1]
  if state == 0 or write.values[slot + 1] then
    redis.call('DEL', state == 0 and key or marker)
  end
  store(view, deployment, key, marker, state)
end

-- A simple write has set its flag already, so finish_settle only checks all of those in one MGET.
function flag.settle(view, deployment, target, notes)
  if view.app_managed then
    return
  end
  -- A count that awaits an import is moved by what the flags say, so then they are always cached.
  local create = queues.is_keeping(deployment) or view.awaiting_import
  local id, users, times, simple = target.id, target.users, target.times, target.simple
  local used, unchecked = notes.used, notes.unchecked or {}
  notes.unchecked = unchecked
  for i = 1, #users do
    local key, key_id = key_of(view, id, users[i]), id .. ' ' .. users[i]
    if times[i] == '' then
      replace(view, deployment, key, 0, create)
      notes.gone[#notes.gone + 1] = key_id
    else
      used[#used + 1] = key_id
      if not simple[i] then
        replace(view, deployment, key, 1, create)
      elseif create then
        unchecked[#unchecked + 1] = key
      end
    end
  end
end

function flag.finish_settle(view, deployment, notes)
  local keys = notes.unchecked or {}
  local found = #keys > 0 and redis.call('MGET', unpack(keys))
  for i = 1, #keys do
    if found[i] ~= '1' then
      replace(view, deployment, keys[i], 1, true)
    end
  end
end

function flag.find_pair(view, id, user)
  local value = redis.call('MGET', key_of(view, id, user))[1]
  return value and value ~= '0' and '0' or nil
end

function flag.discard_pair(view, _, id, user)
  redis.call('DEL', key_of(view, id, user))
end

function flag.fill_value(view, deployment, key_id, stored)
  local id, user = split(key_id)
  local key = key_of(view, id, user)
  local state = overlay.pending_state(deployment, view, id, user) or stored
  if state == 0 then
    queues.stop_keeping(deployment, view, { key_id })
  end
  if view.awaiting_import and redis.call('EXISTS', key) == 1 then
    return
  elseif not view.app_managed then
    replace(view, deployment, key, state, true)
  elseif state ~= (view:find_pair(id, user) and 1 or 0) then
    redis.call(unpack(state == 1 and { 'SET', key, '1' } or { 'DEL', key }))
  end
end

function flag.after_forget(_, key_id, targets, users)
  local id, user = split(key_id)
  return (targets[id] or users[user]) and 'drop'
end

function flag.inspect_pair(view, deployment, id, user)
  local key = key_of(view, id, user)
  local state = parse(view, unpack(redis.call('MGET', key, deployment.marker_prefix .. key)))
  return state == 1 and '0' or state == 0 and ''
end

-- Until the view is adopted, likesync writes a flag only together with the overlay.
function flag.is_preexisting(view, deployment, key_id)
  return not overlay.get(deployment, view.relation, split(key_id))
end

return flag
