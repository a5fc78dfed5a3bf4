-- Who leads, from where, and with which settings.
--
-- The lease only keeps daemons out of each other's way. Safety rests on the term, which every
-- settle and fill must show.
local entries = require('stream.entries')
local history = require('leader.history')
local keys = require('stream.keys')
local resync = require('fill.resync')
local sites = require('stream.deployment')

local leader = {}

local TRIM_LIMIT = 10000 -- entries in one call

local function is_free_for(stream, owner)
  local holder = redis.call('HGET', keys.lease(stream), 'owner')
  return not holder or holder == owner
end

local function require_lease(stream, owner)
  if not is_free_for(stream, owner) then
    error('DEPOSED another daemon holds the lease', 0)
  end
end

-- owner state ttl_ms -> 1 if the owner holds the lease. A lifetime of 0 gives it up.
-- A daemon that is waiting for MySQL makes way for one that is not.
function leader.lease(stream, args)
  local yields = redis.call('HGET', keys.lease(stream), 'state') == 'waiting'
  if not (is_free_for(stream, args[1]) or yields and args[2] ~= 'waiting') then
    return 0
  end
  redis.call('HSET', keys.lease(stream), 'owner', args[1], 'state', args[2])
  redis.call('PEXPIRE', keys.lease(stream), args[3])
  return 1
end

-- owner format settings keep_ms backlog_limit -> 1 if these are the settings in force.
-- A leader's settings are not changed under it: it could not store what they let in.
function leader.configure(stream, args)
  local state, digest = keys.state(stream), redis.sha1hex(args[3])
  local old = redis.call('HMGET', state, 'digest', 'keep_ms', 'backlog_limit')
  if old[1] and not is_free_for(stream, args[1]) then
    return old[1] == digest and old[2] == args[4] and old[3] == args[5] and 1 or 0
  end
  if old[1] and old[1] ~= digest then
    resync.ask({ stream = stream }, { resync.ALL }) -- nothing kept the new views' keys up to date
  end
  redis.call('HSET', state, 'format', args[2], 'settings', args[3], 'digest', digest)
  redis.call('HSET', state, 'keep_ms', args[4], 'backlog_limit', args[5])
  return 1
end

-- settings -> 1 if these are in force
function leader.has_settings(stream, args)
  return redis.call('HGET', keys.state(stream), 'digest') == redis.sha1hex(args[1]) and 1 or 0
end

-- owner database term epoch position, and after a loss the epoch and position that MySQL had
-- -> [settled, settling, 1 if Redis has restarted or failed over since the last claim]
function leader.claim(stream, args)
  local term, epoch, site = args[3], args[4], sites.open(stream)
  require_lease(stream, args[1])
  local old = redis.call('HMGET', site.state, 'term', 'epoch')
  if tonumber(term) <= (tonumber(old[1]) or 0) then
    error('DEPOSED term ' .. term .. ' is not the latest', 0)
  end
  redis.call('HSET', site.state, 'term', term, 'database', args[2])
  if args[6] then
    history.note_loss(site, args[6], args[7])
    resync.ask(site, { resync.ALL })
  end
  if epoch ~= old[2] then
    history.begin_epoch(stream, epoch, args[5])
  end
  local settled, settling = unpack(redis.call('HMGET', site.state, 'settled', 'settling'))
  return { settled, settling, history.note_process(site) and 1 or 0 }
end

-- -> 1 if a resync is due. Like every call of a leader, it fails once the term has ended.
function leader.check(site)
  history.refuse_hole(site, entries.info(site.stream))
  if redis.call('HEXISTS', site.state, 'rehold') == 1 then -- A term begins by deciding that.
    error('DEPOSED a replay has accepted a gap', 0)
  end
  return resync.is_due(site) and 1 or 0
end

-- Removes about `limit` of the entries below `bound`. Returns how many.
--
-- Only a trim of whole nodes takes a limit, and it does not say where it ended. So if it has left
-- entries that are due, one more goes, whose id is known.
local function trim_below(site, bound, limit)
  local stream = site.stream
  local last_due = bound ~= entries.START and entries.last_within(stream, '(' .. bound)
  local gone = last_due and redis.call('XTRIM', stream, 'MINID', '~', bound, 'LIMIT', limit) or 0
  if gone == 0 then
    return 0
  end
  local next_due = redis.call('XRANGE', stream, '-', last_due, 'COUNT', 1)[1]
  if next_due then
    gone = gone + redis.call('XTRIM', stream, 'MAXLEN', redis.call('XLEN', stream) - 1)
  end
  history.note_trim(site, next_due and next_due[1] or last_due)
  return gone
end

-- retain_ms retain_events fullness -> how many entries went
-- MINID is never above the settled entry, so that one and all later ones stay.
function leader.trim(site, args)
  local full = args[3] ~= '0'
  local oldest = string.format('%d-0', math.max(sites.now_ms(site) - args[1], 0))
  local excess = site.retained - args[2]
  local all_due = full or entries.before(site.settled, oldest)
  local gone = trim_below(site, all_due and site.settled or oldest, TRIM_LIMIT)
  if gone == 0 and excess > 0 then
    gone = trim_below(site, site.settled, math.min(excess, TRIM_LIMIT))
  end
  if gone > 0 or full ~= site.full or (args[3] == '2') ~= site.overfull then
    redis.call('HSET', site.state, 'retained', math.max(site.retained - gone, 0), 'full', args[3])
  end
  return gone
end

return leader
