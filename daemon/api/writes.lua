-- The functions that write. Each takes: type id user, and replies [state, count, changed].
local arguments = require('model.arguments')
local counts = require('views.count')
local entries = require('stream.entries')
local flags = require('views.flag')
local keys = require('stream.keys')
local lookup = require('views.views')
local overlay = require('views.overlay')
local queues = require('views.queues')
local recent = require('views.recent')
local sets = require('views.set')
local sites = require('stream.deployment')

local writes = {}

local function parse(site, verb, args)
  arguments.count(args, 3, 3, 'type id user')
  local relation = arguments.relation(site, verb, args[1])
  if relation.owned then
    arguments.invalid('type', 'has keys that the application writes: it appends plain events')
  end
  local id = arguments.id('id', relation.id, args[2])
  return relation, id, arguments.id('user', relation.user, args[3])
end

-- An add that changes nothing says so, which spares the daemon a failed insert: see mysql/rows.h.
local function append(site, relation, id, user, state, cached)
  local stream, op, type_name = site.stream, entries.op(relation, state), relation.type
  sites.check_backlog(site)
  if state == 1 and cached == 1 then
    return redis.call('XADD', stream, '*', 'op', op, 'type', type_name, 'id', id, 'user', user,
      'likesync_repeat', '1')
  end
  return redis.call('XADD', stream, '*', 'op', op, 'type', type_name, 'id', id, 'user', user)
end

-- Returns the size of the target's set, if that is cached.
local function change_sets(site, relation, id, user, pending)
  if relation.by_user then
    pending.member = id
    sets.change(site, relation.by_user, user, { pending })
  end
  pending.member = user
  return relation.by_target and sets.change(site, relation.by_target, id, { pending })
end

-- While keys are kept, the flush brings the count anyway, so callers who wait may go first.
local function ask_count(site, relation, id)
  if recent.keeping(site) then
    queues.add(site, 'soon', lookup.count_view(relation), { id })
  else
    lookup.ask_count(site, relation, id)
  end
end

-- This is the hot path, and each Redis command in it counts. So one MGET reads all the strings.
local function write(site, relation, id, user, state)
  local flag, has_sets = relation.flag, relation.by_target or relation.by_user
  local key, marker, found, cached, count
  if flag then
    key = keys.flag(flag, id, user)
    marker = keys.marker(site, key)
    found = redis.call('MGET', key, marker, relation.count and keys.view(relation.count, id) or key)
    cached = flags.parse(flag, found[1], found[2])
    count = relation.count and counts.parse(relation.count, found[3])
  elseif relation.count then
    count = counts.read(relation.count, id)
  end
  cached = cached or has_sets and lookup.state_in_sets(site, relation, id, user) or nil

  local entry = append(site, relation, id, user, state, cached)
  local before, delta, pending = overlay.add(site, relation, id, user, state, entry, cached)
  if flag then
    if state == 0 or found[2] then
      redis.call('DEL', state == 0 and key or marker)
    end
    flags.store(site, flag, key, marker, state)
  end
  count = count and counts.add(relation.count, id, count, delta)
  if has_sets then
    pending = pending or { state = 1, since = entries.time_ms(entry) }
    local size = change_sets(site, relation, id, user, pending)
    count = count or not relation.count and size
  end
  if not count then
    ask_count(site, relation, id)
  end
  return { state, count or false, before and math.abs(delta) or false }
end

function writes.add(site, verb, args)
  local relation, id, user = parse(site, verb, args)
  return write(site, relation, id, user, 1)
end

function writes.remove(site, verb, args)
  local relation, id, user = parse(site, verb, args)
  return write(site, relation, id, user, 0)
end

function writes.flip(site, verb, args)
  local relation, id, user = parse(site, verb, args)
  local state = lookup.states(site, relation, { id }, user)[1]
  local count = lookup.counts(site, relation, { id })[1]
  if not state then
    lookup.ask_state(site, relation, id, user)
  end
  if not count then
    lookup.ask_count(site, relation, id)
  end
  if not (state and count) then
    error('COLD the pair is being loaded: call again in a moment', 0)
  end
  return write(site, relation, id, user, 1 - state)
end

return writes
