-- The flag view: one string key for each active pair. views/views.lua lists the operations.
--
-- Applications test a flag with EXISTS, so an inactive pair has no key, and is cached as the key's
-- marker instead. Some applications write "0" for an inactive pair, which is read as that.
--
-- A flag's TTL has no jitter. So if that is at least as long as keys are kept warm, as by default,
-- an event's flag lasts long enough by itself, and its use is not recorded.
local deployments = require('stream.deployment')
local overlay = require('views.overlay')
local queues = require('views.queues')

local flag = {}

local function key_of(view, id, user)
  if view.user_first then
    id, user = user, id
  end
  return view.prefix .. id .. view.infix .. user .. view.suffix
end

-- Takes what MGET found for a flag and its marker. Returns the state, or nil if it is not cached.
local function parse(view, value, marker)
  if value and value ~= '0' then
    return 1
  end
  return (value or marker or view.app_managed) and 0 or nil
end

local function split(key_id)
  return key_id:match('^(%S+) (%S+)$')
end

function flag.key(view, key_id)
  return key_of(view, split(key_id))
end

function flag.key_id(_, id, user)
  return id .. ' ' .. user
end

local function is_recorded(view, deployment)
  return view.ttl_ms > 0 and view.ttl_ms < deployment.keep_ms
end

local function markers_of(deployment, keys)
  local markers = {}
  for i = 1, #keys do
    markers[i] = deployment.marker_prefix .. keys[i]
  end
  return markers
end

-- Takes flags' keys, and removes whatever says the opposite of `state`. With `create`, also caches
-- the state.
local function replace(view, deployment, keys, state, create)
  local markers = markers_of(deployment, keys)
  if #keys > 0 then
    redis.call('DEL', unpack(state == 1 and markers or keys))
  end
  local ttl_ms = deployments.ttl_ms(deployment, state == 1 and view.ttl_ms or view.no_ttl_ms, true)
  for i = 1, #keys do
    local key = state == 1 and keys[i] or markers[i]
    local keeps_ttl = create and view.awaiting_import or not create and state == 1
    if not (keeps_ttl and redis.call('SET', key, '1', 'XX', 'KEEPTTL')) and create then
      deployments.set_string(key, '1', ttl_ms)
    end
  end
end

-- Returns what stands before and after the id in the keys of a user's flags.
function flag.around_id(view, user)
  if view.user_first then
    return view.prefix .. user .. view.infix, view.suffix
  end
  return view.prefix, view.infix .. user .. view.suffix
end

-- Most of a page is not liked. So this reads the markers, and then only the flags that have none.
-- Where others write flags too, they leave the markers, which then prove nothing by themselves.
function flag.read_states(view, deployment, ids, user, states)
  local head, tail = flag.around_id(view, user)
  local marker_head, keys = deployment.marker_prefix .. head, { unpack(ids) }
  for i = 1, #keys do
    keys[i] = marker_head .. keys[i] .. tail
  end
  local markers = #keys > 0 and redis.call('MGET', unpack(keys))
  local others_write, places, n = view.awaiting_import or view.app_managed, {}, 0
  for i = 1, #ids do
    if markers[i] and not others_write then
      states[i] = 0
    else
      n, places[n + 1], keys[n + 1] = n + 1, i, head .. ids[i] .. tail
    end
  end
  local flags = n > 0 and redis.call('MGET', unpack(keys, 1, n))
  for j = 1, n do
    states[places[j]] = parse(view, flags[j], markers[places[j]])
  end
end

function flag.state_before(view, deployment, id, user)
  local key = key_of(view, id, user)
  return parse(view, unpack(redis.call('MGET', key, deployment.marker_prefix .. key)))
end

function flag.write(view, deployment, id, user, change)
  replace(view, deployment, { key_of(view, id, user) }, change.state, true)
end

function flag.keep_states(view, deployment, ids, user)
  local key_ids = {}
  for i = 1, #ids do
    key_ids[i] = ids[i] .. ' ' .. user
  end
  queues.keep_after_read(deployment, view, key_ids)
end

-- Takes the keys of flags that were cached with `state`. Adds to `lost` those that no longer are.
local function find_lost(deployment, keys, state, lost)
  local wanted = state == 1 and keys or markers_of(deployment, keys)
  if #keys > 0 and redis.call('EXISTS', unpack(wanted)) < #keys then
    for i, value in ipairs(redis.call('MGET', unpack(wanted))) do
      lost[#lost + 1] = not value and keys[i] or nil
    end
  end
end

-- A write has usually cached the right state already, so its key only has to be still there. That
-- proves nothing while others write flags too.
function flag.settle(view, deployment, chunk, notes)
  if view.app_managed then
    return
  end
  -- A count that awaits an import is moved by what the flags say, so then they are always cached.
  local create = queues.is_keeping(deployment) or view.awaiting_import
  local fields, times, seen, unwritten = chunk.fields, chunk.times, chunk.seen, chunk.unwritten
  local newer, recorded = chunk.newer, is_recorded(view, deployment)
  local others_write = view.awaiting_import
  local to_check, to_replace = { [0] = {}, {} }, { [0] = {}, {} } -- keys, by their state
  for i = 1, #fields do
    local is_doubtful, state = unwritten[i] or others_write, times[i] == '' and 0 or 1
    -- The marker of a newer undo is left to that undo's own settle.
    if is_doubtful or not (seen[i] or state == 0 and newer[i]) then
      table.insert((is_doubtful and to_replace or to_check)[state], view:key(fields[i]))
    end
    if state == 0 then
      notes.gone[#notes.gone + 1] = fields[i]
    elseif recorded then
      notes.used[#notes.used + 1] = fields[i]
    end
  end
  for state = 0, 1 do
    if create then
      find_lost(deployment, to_check[state], state, to_replace[state])
    end
    replace(view, deployment, to_replace[state], state, create)
  end
end

-- A flag with a pending write is in use: its settle may have looked for it already. Any other flag
-- whose use is not recorded counts as used when its target was.
function flag.used_at(view, deployment, key_id)
  return overlay.get(deployment, view.relation, split(key_id)) and deployments.now_ms(deployment)
    or queues.used_at(deployment, view, key_id)
    or not is_recorded(view, deployment)
      and queues.used_at(deployment, view.relation.count_view, (split(key_id)))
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
    replace(view, deployment, { key }, state, true)
  elseif state ~= (view:find_pair(id, user) and 1 or 0) then
    redis.call(unpack(state == 1 and { 'SET', key, '1' } or { 'DEL', key }))
  end
end

function flag.after_forget(_, key_id, targets, users)
  local id, user = split(key_id)
  return (targets[id] or users[user]) and 'drop'
end

function flag.inspect_pair(view, deployment, id, user)
  local state = view:state_before(deployment, id, user)
  return state == 1 and '0' or state == 0 and ''
end

-- Until the view is adopted, likesync writes a flag only together with the overlay.
function flag.is_preexisting(view, deployment, key_id)
  return not overlay.get(deployment, view.relation, split(key_id))
end

return flag
