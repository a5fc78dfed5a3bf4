-- Records which daemon leads, with which term and settings, and which views it has adopted.
--
-- The lease, a hash "<stream>:lease" with a TTL, only keeps daemons out of each other's way. Safety
-- rests on the term, which every settle and fill must pass.
local deployments = require('stream.deployment')
local entries = require('stream.entries')
local forget_copies = require('flush.forget_copies')
local history = require('leader.history')
local overlay = require('views.overlay')
local queues = require('views.queues')
local summaries = require('api.summaries')
local views = require('views.views')

local election = {}

local function lease_is_free_for(stream, owner)
  local holder = redis.call('HGET', stream .. ':lease', 'owner')
  return not holder or holder == owner
end

-- Stops a program that is older than the data, and returns its format. Release 0.1.0 passes none,
-- and does not read `data_format` itself. It exits on INVALID, and would retry after another error.
local function check_format(stream, known)
  known = tonumber(known) or 1
  local stored = tonumber(redis.call('HGET', deployments.state_key(stream), 'data_format')) or 1
  if stored > known then
    local text = 'INVALID Redis holds format %d, and this release knows up to %d: upgrade likesync'
    error(text:format(stored, known), 0)
  end
  return known
end

-- likesync__lease: owner state ttl_ms format -> 1 if the owner has the lease, else 0
-- A TTL of 0 gives the lease up. A daemon that is waiting for MySQL makes way for one that is not.
function election.lease(stream, args)
  check_format(stream, args[4])
  local lease = stream .. ':lease'
  local yields = redis.call('HGET', lease, 'state') == 'waiting'
  if not (lease_is_free_for(stream, args[1]) or yields and args[2] ~= 'waiting') then
    return 0
  end
  redis.call('HSET', lease, 'owner', args[1], 'state', args[2])
  redis.call('PEXPIRE', lease, args[3])
  return 1
end

-- Streams of the same name have other ids with another number of partitions.
local function check_partitions(stream, count)
  local stored = redis.call('GET', stream .. ':partitions')
  if stored and stored ~= count then
    error(('INVALID Redis has %s partitions, and the config has %s: to change that, first run '
      .. '`likesync detach` with the old config'):format(stored, count), 0)
  end
end

-- likesync__configure: owner script_format settings keep_ms backlog_limit format [partitions]
-- -> 1 if they are in force, else 0
-- Another leader's settings are not changed: it could not store the events that the new ones allow.
-- Nor is the format, so an older leader goes on while a newer daemon stands by.
function election.configure(stream, args)
  local format = check_format(stream, args[6])
  local state, digest = deployments.state_key(stream), redis.sha1hex(args[3])
  local old = redis.call('HMGET', state, 'digest', 'keep_ms', 'backlog_limit')
  if args[7] then
    check_partitions(stream, args[7])
    redis.call('SET', stream .. ':partitions', args[7]) -- for model/partition.lua
  end
  if old[1] and not lease_is_free_for(stream, args[1]) then
    return old[1] == digest and old[2] == args[4] and old[3] == args[5] and 1 or 0
  end
  if old[1] and old[1] ~= digest then
    queues.request_resync(stream, { 'all' }) -- Nothing has kept the new views' keys up to date.
    local before = cjson.decode(redis.call('HGET', state, 'settings'))
    overlay.note_new_indexes(stream, before, cjson.decode(args[3]))
  end
  redis.call('HSET', state, 'format', args[2], 'settings', args[3], 'digest', digest)
  redis.call('HSET', state, 'keep_ms', args[4], 'backlog_limit', args[5], 'data_format', format)
  summaries.store(stream)
  return 1
end

-- likesync__has_settings: settings -> 1 if these are in force, else 0
function election.has_settings(stream, args)
  local digest = redis.call('HGET', deployments.state_key(stream), 'digest')
  return digest == redis.sha1hex(args[1]) and 1 or 0
end

-- likesync__claim: owner database term epoch position, and if Redis has lost data, the epoch and
-- position that MySQL had. That epoch is "detached" if the events so far were in other streams.
-- -> [settled, settling, 0, users_settled]. Release 0.1.0 needs the third element.
function election.claim(stream, args)
  local term, epoch, deployment = args[3], args[4], deployments.open(stream)
  if not lease_is_free_for(stream, args[1]) then
    error('DEPOSED another daemon holds the lease', 0)
  end
  local old = redis.call('HMGET', deployment.state, 'term', 'epoch')
  if tonumber(term) <= (tonumber(old[1]) or 0) then
    error('DEPOSED term ' .. term .. ' is not the latest', 0)
  end
  redis.call('HSET', deployment.state, 'term', term, 'database', args[2])
  redis.call('HDEL', deployment.state, 'detached') -- see adopt/detach.lua
  if args[6] == 'detached' then
    redis.call('HSET', deployment.state, 'previous_epoch', args[6], 'previous_position', args[7])
  elseif args[6] then
    history.note_loss(deployment, args[6], args[7])
    queues.request_resync(stream, { 'all' })
  end
  if epoch ~= old[2] then
    history.begin_epoch(deployment, epoch, args[5])
  end
  local cache = redis.call('HMGET', deployment.state, 'settled', 'settling', 'users_settled')
  return { cache[1], cache[2], 0, cache[3] }
end

-- likesync__poll: -> [1 if a resync is due, the stream's last entry, 1 if it owes forget copies,
-- 1 if a caller waits for a fill, how many entries are not settled]
-- Fails with DEPOSED if an election is needed.
function election.poll(deployment)
  local stream, info = deployment.stream, entries.info(deployment.stream)
  history.check_nothing_deleted(deployment, info)
  -- Which views await an import is decided only when a term begins.
  if redis.call('HEXISTS', deployment.state, 'rehold') == 1 then
    error('DEPOSED a replay has accepted a gap', 0)
  end
  return {
    redis.call('EXISTS', stream .. ':resync', stream .. ':resyncing') > 0 and 1 or 0,
    info['last-entry'] and info['last-entry'][1] or entries.START,
    redis.call('EXISTS', forget_copies.key(deployment)),
    queues.has_callers(deployment) and 1 or 0,
    math.max(info.length - deployment.retained, 0),
  }
end

-- likesync__check: -> the first element of that. Release 0.1.0's daemon calls this instead.
function election.check(deployment)
  return election.poll(deployment)[1]
end

-- A view is adopted once it has no keys from before likesync that still await an import. The
-- state's field `adopted` has a line with the key pattern of each such view. Its field `rehold`
-- says that the application's own keys need an import again, as they may have what MySQL has lost.

-- likesync__read_adoption: pattern... -> [needs_import, same_stream, then for each: adopted]
-- Each is 1 or 0. `same_stream`: Redis has lost `adopted`, but has the last leader's stream.
function election.read_adoption(stream, args)
  local state = deployments.state_key(stream)
  local adopted, needs_import, position =
    unpack(redis.call('HMGET', state, 'adopted', 'rehold', 'previous_position'))
  local same_stream = not adopted and position and entries.get(stream, position)
  local reply = { needs_import and 1 or 0, same_stream and 1 or 0 }
  for i, pattern in ipairs(args) do
    reply[i + 2] = adopted and adopted:find('\n' .. pattern .. '\n', 1, true) and 1 or 0
  end
  return reply
end

-- likesync__publish_adoption: pattern..., of the views that are adopted from now on -> nil
-- A view that has left the config stays adopted: its old keys are likesync's, and out of date.
function election.publish_adoption(deployment, args)
  local configured = {}
  for _, view in pairs(views.all(deployment)) do
    configured[view.pattern] = true
  end
  for pattern in deployment.settings.adopted:gmatch('[^\n]+') do
    args[#args + 1] = not configured[pattern] and pattern or nil
  end
  redis.call('HSET', deployment.state, 'adopted', '\n' .. table.concat(args, '\n') .. '\n')
  redis.call('HDEL', deployment.state, 'rehold')
  summaries.store(deployment.stream)
end

-- likesync__find_foreign: view key_id..., of keys that exist
-- -> 1 if likesync did not write one of them, else 0
function election.find_preexisting(deployment, args)
  for i = 2, #args do
    if views.all(deployment)[args[1]]:is_preexisting(deployment, args[i]) then
      return 1
    end
  end
  return 0
end

return election
