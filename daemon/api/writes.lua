-- The functions that write likes and follows. A write appends its event to the stream, records it
-- in the overlay, and updates each view of the relation, all in one atomic call.
--
-- Each function takes: type id user -> [state, count, changed]
-- `count` and `changed` are nil where the cache does not know them.
--
-- A change to what a write does belongs in its shortcut too: api/usual_write.lua.
local arguments = require('model.arguments')
local deployments = require('stream.deployment')
local entries = require('stream.entries')
local pending = require('views.pending')
local queues = require('views.queues')
local summaries = require('api.summaries')
local views = require('views.views')

local writes = {}

local function parse(deployment, verb, args)
  arguments.count(args, 3, 3, 'type id user')
  local relation = arguments.relation(deployment.settings, verb, args[1])
  if views.bind_relation(deployment, relation).app_managed then
    arguments.invalid('type', 'has keys that the application writes: it appends plain events')
  elseif IS_SCRIPT and deployment.format ~= FORMAT then -- Older functions would not settle it.
    error('ERR this script is newer than the daemon: upgrade the daemon first', 0)
  end
  local id = arguments.id('id', relation.id, args[2])
  return relation, id, arguments.id('user', relation.user, args[3])
end

-- Fails with COLD unless both the pair's state and the count are cached.
local function state_to_flip(deployment, relation, id, user)
  local state = views.read_states(deployment, relation, { id }, user)[1]
  local count = relation.count_view:read_counts(deployment, { id })[1]
  if not state then
    views.request_states(deployment, relation, { id }, user)
  end
  if not count then
    queues.request(deployment, relation.count_view, { id })
  end
  if not (state and count) then
    error('COLD the pair is being loaded: call again in a moment', 0)
  end
  return state
end

-- An add that changes nothing is marked as a repeat, which spares the daemon a failed INSERT.
local function append(deployment, relation, id, user, state, cached)
  local stream, op = deployment.stream, state == 1 and relation.verb or 'un' .. relation.verb
  deployments.check_backlog(deployment)
  if state == 1 and cached == 1 then
    return entries.append_event(stream, op, relation.type, id, user, 'likesync_repeat', '1')
  end
  return entries.append_event(stream, op, relation.type, id, user)
end

-- While keys are kept warm, the event itself asks for the count: its flush caches that. A caller
-- who repeats the write need not wait for the backlog, though readers who wait go first.
local function request_count(deployment, relation, id, delta)
  if not queues.is_keeping(deployment) then
    queues.request(deployment, relation.count_view, { id })
  elseif delta == 0 or not relation.count then
    queues.add(deployment, 'soon', relation.count_view, { id })
  end
end

-- A `state` of nil asks for the opposite of the pair's.
local function write(stream, verb, args, state)
  local deployment = deployments.open(stream)
  local relation, id, user = parse(deployment, verb, args)
  local cached, count
  if not state then
    cached = state_to_flip(deployment, relation, id, user)
    state = 1 - cached
  end
  for _, view in ipairs(relation.views) do
    cached = cached or view:state_before(deployment, id, user)
  end

  local entry = append(deployment, relation, id, user, state, cached)
  local before, delta, text =
    pending.add(pending.key(stream, relation.name), id, id .. ' ' .. user, state, entry, cached)
  local change = pending.decode(text)
  for _, view in ipairs(relation.views) do
    local number = view:write(deployment, id, user, change, delta)
    count = view == relation.count_view and number or count
  end
  if not count then
    request_count(deployment, relation, id, delta)
  end
  return { state, count or false, before and math.abs(delta) or false }
end

local function writer(state)
  return function(stream, verb, args)
    local summary = #args == 3
      and (summaries.recall(stream, verb, args[1]) or summaries.read(stream, verb, args[1]))
    return summary and require('api.usual_write')(summary, stream, verb, state, args[2], args[3])
      or write(stream, verb, args, state)
  end
end

writes.add = writer(1) -- likesync_like, _follow, _add
writes.remove = writer(0) -- likesync_unlike, _unfollow, _remove
writes.flip = writer(nil) -- likesync_toggle, _flip

return writes
