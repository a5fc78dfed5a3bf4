-- Opens a deployment. The library serves the whole server, so all settings come from the state
-- hash beside the stream that a call declares.
local entries = require('stream.entries')
local keys = require('stream.keys')

local sites = { VIEW_KINDS = { 'count', 'flag', 'by_target', 'by_user' } }

-- Past maxmemory, what readers ask for must not pile up.
local OVERFULL_TTL_MS = 2000

local JITTER_STEPS = 251

-- The last site of each stream, and the settings by their digest and then by what is adopted.
-- To make these anew would cost more than the call itself.
local opened, decoded = {}, {}

-- For each configured lifetime, its shortened ones as text. They are used in turn.
local lifetimes, turn = {}, 0

local function views_of(relation)
  local views = {}
  for _, kind in ipairs(sites.VIEW_KINDS) do
    views[#views + 1] = relation[kind]
  end
  return views
end

-- `adopted` has a line for each view that holds no key from before likesync: see adoption.lua.
local function decode(text, adopted)
  local settings = cjson.decode(text)
  settings.views = { received = settings.received }
  for _, relation in pairs(settings.relations) do
    local held = false
    for _, view in ipairs(views_of(relation)) do
      held = held or not adopted:find('\n' .. view.pattern .. '\n', 1, true)
    end
    for _, view in ipairs(views_of(relation)) do
      view.relation, view.held = relation, held
      settings.views[view.name] = view
    end
    if held and relation.authored then
      settings.received.held = true
    end
  end
  return settings
end

function sites.open(stream)
  local site = opened[stream] or { stream = stream, state = keys.state(stream) }
  local digest, adopted, keep_ms, backlog_limit, retained, full = unpack(redis.call(
    'HMGET', site.state, 'digest', 'adopted', 'keep_ms', 'backlog_limit', 'retained', 'full'
  ))
  if not digest then
    error('COLD this stream has no settings until `likesync init` or the daemon reaches MySQL', 0)
  end
  local versions = decoded[digest] or {}
  if not versions[adopted] then
    versions[adopted] = decode(redis.call('HGET', site.state, 'settings'), adopted or '')
  end
  decoded[digest], opened[stream], site.settings = versions, site, versions[adopted]
  site.keep_ms, site.backlog_limit = keep_ms + 0, backlog_limit + 0
  site.retained = (retained or 0) + 0
  site.full, site.overfull = full == '1' or full == '2', full == '2'
  site.now_ms, site.tail = false, false -- what the last call has noted
  return site
end

-- Also with the cache's positions. Given a term, it fails if a later leader, a flush, a halt or a
-- resume has ended that.
function sites.open_positioned(stream, term)
  local state = keys.state(stream)
  local current, epoch, settling, settled, fillable, halt, redo = unpack(
    redis.call('HMGET', state, 'term', 'epoch', 'settling', 'settled', 'fillable', 'halt', 'redo')
  )
  if term and (term ~= current or not epoch or halt or redo) then
    error('DEPOSED term ' .. term .. ' has ended in Redis', 0)
  end
  local site = sites.open(stream)
  site.epoch, site.settling, site.settled = epoch, settling, settled or entries.START
  site.fillable = settling == site.settled or settling == fillable
  return site
end

function sites.check_backlog(site)
  if redis.call('XLEN', site.stream) - site.retained >= site.backlog_limit then
    error('BACKLOG ' .. site.backlog_limit .. ' events are waiting for MySQL', 0)
  end
end

function sites.now_ms(site)
  if not site.now_ms then
    local time = redis.call('TIME')
    site.now_ms = time[1] * 1000 + math.floor(time[2] / 1000)
  end
  return site.now_ms
end

-- A lifetime less up to a tenth, so that keys written together do not expire together.
-- It takes 0 for ever, and returns nil for that.
function sites.lifetime(site, ttl_ms)
  if site.overfull and (ttl_ms == 0 or ttl_ms > OVERFULL_TTL_MS) then
    return OVERFULL_TTL_MS
  elseif ttl_ms == 0 then
    return nil
  end
  local texts = lifetimes[ttl_ms] or {}
  lifetimes[ttl_ms], turn = texts, turn % JITTER_STEPS + 1
  texts[turn] = texts[turn] or string.format('%d', ttl_ms - math.floor(ttl_ms * math.random() / 10))
  return texts[turn]
end

function sites.store(key, value, ttl_ms)
  if ttl_ms then
    redis.call('SET', key, value, 'PX', ttl_ms)
  else
    redis.call('SET', key, value)
  end
end

return sites
