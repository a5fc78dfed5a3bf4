-- Opens a deployment: one stream, with the settings and positions in the hash "<stream>:state".
-- The function library serves the whole Redis server, so a call knows only the stream that it
-- declares as its key. Every other key of likesync's own also begins with "<stream>:".
local entries = require('stream.entries')

local deployments = {}

-- The longest TTL while Redis is past maxmemory, so that what readers ask for does not pile up.
local OVERFULL_TTL_MS = 2000

local JITTER_STEPS = 251

-- Building these again would cost more than the call itself, so they stay in the library's memory.
local opened = {} -- the deployment, by stream
local decoded = {} -- the settings, by their digest and then by the state's field `adopted`
local jittered, jitter_step = {}, 0 -- for each configured TTL, shortened ones as text, used in turn

function deployments.state_key(stream)
  return stream .. ':state'
end

function deployments.open(stream)
  local deployment = opened[stream] or {
    stream = stream,
    state = stream .. ':state',
    marker_prefix = stream .. ':marker:',
    pages = {}, -- for api/usual_page.lua
  }
  local digest, adopted, keep_ms, backlog_limit, retained, full, format = unpack(redis.call(
    'HMGET', deployment.state,
    'digest', 'adopted', 'keep_ms', 'backlog_limit', 'retained', 'full', 'data_format'
  ))
  -- A daemon brings the functions up to date, but not an application's copy of the script.
  if IS_SCRIPT and format and format ~= FORMAT and format + 0 > FORMAT + 0 then
    error('ERR this script is too old: print it again with `likesync script`', 0)
  elseif not digest then
    error('COLD this stream has no settings until `likesync init` or the daemon reaches MySQL', 0)
  end
  local versions = decoded[digest] or {}
  if not versions[adopted] then
    versions[adopted] = cjson.decode(redis.call('HGET', deployment.state, 'settings'))
    versions[adopted].adopted = adopted or ''
  end
  decoded[digest], opened[stream], deployment.settings = versions, deployment, versions[adopted]
  deployment.keep_ms, deployment.backlog_limit = keep_ms + 0, backlog_limit + 0
  deployment.retained, deployment.format = (retained or 0) + 0, format
  deployment.full, deployment.overfull = full == '1' or full == '2', full == '2'
  deployment.now_ms, deployment.unsettled = false, false -- These are valid for one call only.
  return deployment
end

function deployments.fail_term_ended(term)
  error('DEPOSED term ' .. term .. ' has ended in Redis', 0)
end

-- Also reads the epoch and how far the cache is settled. Given a leader's term, it fails if that
-- term has ended: by a later election, a FLUSHALL, a halt or a resume.
function deployments.open_with_positions(stream, term)
  local state = deployments.state_key(stream)
  local current, epoch, settling, settled, fillable, halt, redo, unindexed, users_settling,
    users_settled, met_old_overlay = unpack(redis.call('HMGET', state, 'term', 'epoch', 'settling',
      'settled', 'fillable', 'halt', 'redo', 'unindexed', 'users_settling', 'users_settled',
      'met_old_overlay'))
  if term and (term ~= current or not epoch or halt or redo) then
    deployments.fail_term_ended(term)
  end
  local deployment = deployments.open(stream)
  deployment.epoch, deployment.settling, deployment.unindexed = epoch, settling, unindexed
  deployment.settled, deployment.met_old_overlay = settled or entries.START, met_old_overlay
  deployment.users_settling, deployment.users_settled = users_settling, users_settled
  deployment.fillable = (settling == deployment.settled or settling == fillable)
    and users_settling == users_settled
  return deployment
end

function deployments.fail_backlog(limit)
  error('BACKLOG ' .. limit .. ' events are waiting for MySQL', 0)
end

function deployments.check_backlog(deployment)
  if redis.call('XLEN', deployment.stream) - deployment.retained >= deployment.backlog_limit then
    deployments.fail_backlog(deployment.backlog_limit)
  end
end

-- Redis's clock, read once in a call.
function deployments.now_ms(deployment)
  if not deployment.now_ms then
    local time = redis.call('TIME')
    deployment.now_ms = time[1] * 1000 + math.floor(time[2] / 1000)
  end
  return deployment.now_ms
end

-- Redis's clock, as text.
function deployments.now_us()
  local time = redis.call('TIME')
  return string.format('%s%06d', time[1], time[2])
end

-- Returns a configured TTL less up to a tenth, so that keys written together do not expire
-- together, unless it is to be `exact`. A TTL of 0 means that the key never expires, and gives nil.
function deployments.ttl_ms(deployment, ttl_ms, exact)
  if deployment.overfull and (ttl_ms == 0 or ttl_ms > OVERFULL_TTL_MS) then
    return OVERFULL_TTL_MS
  elseif ttl_ms == 0 then
    return nil
  end
  local texts = jittered[ttl_ms] or { [0] = string.format('%d', ttl_ms) }
  jittered[ttl_ms], jitter_step = texts, jitter_step % JITTER_STEPS + 1
  local step = exact and 0 or jitter_step
  texts[step] = texts[step] or string.format('%d', ttl_ms - math.floor(ttl_ms * math.random() / 10))
  return texts[step]
end

-- SET, with a TTL or nil.
function deployments.set_string(key, value, ttl_ms)
  if ttl_ms then
    redis.call('SET', key, value, 'PX', ttl_ms)
  else
    redis.call('SET', key, value)
  end
end

-- Makes every cached row and ticket count as missing: see login/cache.lua.
function deployments.invalidate_login_caches(stream)
  redis.call('HSET', deployments.state_key(stream), 'generation', deployments.now_us())
end

return deployments
