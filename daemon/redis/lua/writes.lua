-- The functions that write. Each takes: type id user, and replies [state, count, changed].
local arguments = require('arguments')
local counts = require('counts')
local entries = require('entries')
local flags = require('flags')
local lookup = require('lookup')
local overlay = require('overlay')
local sets = require('sets')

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

local function append(site, relation, id, user, state)
  if redis.call('XLEN', site.stream) - site.retained >= site.backlog_limit then
    error('BACKLOG ' .. site.backlog_limit .. ' events are waiting for MySQL', 0)
  end
  return redis.call('XADD', site.stream, '*', unpack(entries.fields(relation, id, user, state)))
end

-- Returns the target's count, if that is cached.
local function update_views(site, relation, id, user, write, delta)
  local count
  if relation.flag then
    flags.put(site, relation.flag, id, user, write.state, true)
  end
  if relation.by_user then
    write.member = id
    sets.change(site, relation.by_user, user, { write })
  end
  if relation.by_target then
    write.member = user
    count = sets.change(site, relation.by_target, id, { write })
  end
  if relation.count then
    count = counts.add(relation.count, id, delta)
  end
  return count
end

local function write(site, relation, id, user, state)
  local entry = append(site, relation, id, user, state)
  local earlier = overlay.get(site, relation, id, user)
  local before = earlier and earlier.state or lookup.cached_state(site, relation, id, user)
  -- Most writes change something, so that is the guess. The flush corrects a wrong one.
  local delta = state - (before or 1 - state)
  local pending = overlay.add(site, relation, id, user, earlier, state, entry, delta)
  local count = update_views(site, relation, id, user, pending, delta)
  if not count then
    lookup.ask_count(site, relation, id)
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
  local state, count = lookup.state(site, relation, id, user), lookup.count(site, relation, id)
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
