-- The functions that write likes and follows. A write appends its event to the stream, records it
-- in the overlay, and updates each view of the relation, all in one atomic call.
--
-- Each function takes: type id user -> [state, count, changed]
-- `count` and `changed` are nil where the cache does not know them.
local arguments = require('model.arguments')
local deployments = require('stream.deployment')
local entries = require('stream.entries')
local overlay = require('views.overlay')
local queues = require('views.queues')
local views = require('views.views')

local writes = {}

local function parse(deployment, verb, args)
  arguments.count(args, 3, 3, 'type id user')
  local relation = arguments.relation(deployment.settings, verb, args[1])
  if views.bind_relation(deployment, relation).app_managed then
    arguments.invalid('type', 'has keys that the application writes: it appends plain events')
  end
  local id = arguments.id('id', relation.id, args[2])
  return relation, id, arguments.id('user', relation.user, args[3])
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

-- What the views are told of a write. Calls run one at a time, so all share this table.
--   id, user, state  the pair, and its new state
--   keys, values     the string keys that the views need, and what those had before the write
--   entry            the event's id in the stream
--   delta            what the write adds to the count
--   pending          the pair's write in the overlay, unless that is simple
local write = {}

-- This is the hot path, where each Redis command counts. So one MGET reads for all the views.
local function write_pair(deployment, relation, id, user, state)
  local list, keys = relation.views, { nil, nil, nil } -- empty, but with room for three
  local cached, before, count
  write.id, write.user, write.state, write.keys = id, user, state, keys
  for i = 1, #list do
    list[i]:prefetch(deployment, write)
  end
  write.values = keys[1] and redis.call('MGET', unpack(keys))
  for i = 1, #list do
    cached = cached or list[i]:state_before(deployment, write)
  end

  write.entry = append(deployment, relation, id, user, state, cached)
  before, write.delta, write.pending =
    overlay.add(deployment, relation, id, user, state, write.entry, cached)
  for i = 1, #list do
    local number = list[i]:write(deployment, write)
    count = list[i] == relation.count_view and number or count
  end

  -- While keys are kept warm, the flush brings the count anyway, so readers who wait go first.
  if not count and queues.is_keeping(deployment) then
    queues.add(deployment, 'soon', relation.count_view, { id })
  elseif not count then
    queues.request(deployment, relation.count_view, { id })
  end
  return { state, count or false, before and math.abs(write.delta) or false }
end

-- likesync_like, _follow, _add
function writes.add(deployment, verb, args)
  local relation, id, user = parse(deployment, verb, args)
  return write_pair(deployment, relation, id, user, 1)
end

-- likesync_unlike, _unfollow, _remove
function writes.remove(deployment, verb, args)
  local relation, id, user = parse(deployment, verb, args)
  return write_pair(deployment, relation, id, user, 0)
end

-- likesync_toggle, _flip. It fails with COLD unless both the state and the count are cached.
function writes.flip(deployment, verb, args)
  local relation, id, user = parse(deployment, verb, args)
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
  return write_pair(deployment, relation, id, user, 1 - state)
end

return writes
