-- Opens a deployment. The library serves the whole server, so all settings come from the state
-- hash beside the stream that a call declares.
local entries = require('entries')
local keys = require('keys')

local sites = {}

-- Past maxmemory, what readers ask for must not pile up.
local OVERFULL_TTL_MS = 2000

-- Decoded settings by their digest: decoding would cost more than the call itself.
local decoded = {}

local function views_of(relation)
  local views = {}
  for _, kind in ipairs({ 'count', 'flag', 'by_target', 'by_user' }) do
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
  local state = keys.state(stream)
  local digest, adopted, keep_ms, backlog_limit, retained, full = unpack(
    redis.call('HMGET', state, 'digest', 'adopted', 'keep_ms', 'backlog_limit', 'retained', 'full')
  )
  if not digest then
    error('COLD this stream has no settings until `likesync init` or the daemon reaches MySQL', 0)
  end
  local version = digest .. (adopted or '')
  decoded[version] = decoded[version]
    or decode(redis.call('HGET', state, 'settings'), adopted or '')
  return {
    stream = stream,
    state = state,
    settings = decoded[version],
    keep_ms = tonumber(keep_ms),
    backlog_limit = tonumber(backlog_limit),
    retained = tonumber(retained) or 0,
    full = full == '1' or full == '2',
    overfull = full == '2',
  }
end

-- Also with the cache's positions. Given a term, it fails if a later leader, a flush, a halt or a
-- resume has ended that.
function sites.open_positioned(stream, term)
  local current, epoch, settling, settled, halt, redo = unpack(
    redis.call('HMGET', keys.state(stream), 'term', 'epoch', 'settling', 'settled', 'halt', 'redo')
  )
  if term and (term ~= current or not epoch or halt or redo) then
    error('DEPOSED term ' .. term .. ' has ended in Redis', 0)
  end
  local site = sites.open(stream)
  site.epoch, site.settling, site.settled = epoch, settling, settled or entries.START
  return site
end

function sites.now_ms(site)
  if not site.now_ms then
    local time = redis.call('TIME')
    site.now_ms = time[1] * 1000 + math.floor(time[2] / 1000)
  end
  return site.now_ms
end

-- A lifetime less up to a tenth, so that keys written together do not expire together.
function sites.lifetime(site, ttl_ms)
  if site.overfull and (ttl_ms == 0 or ttl_ms > OVERFULL_TTL_MS) then
    return OVERFULL_TTL_MS
  end
  return ttl_ms - math.floor(ttl_ms * math.random() / 10)
end

-- Sets a string with a lifetime, of which 0 means for ever.
function sites.store(key, value, ttl_ms)
  if ttl_ms == 0 then
    redis.call('SET', key, value)
  else
    redis.call('SET', key, value, 'PX', ttl_ms)
  end
end

return sites
