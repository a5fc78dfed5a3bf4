-- Opens a deployment. The library serves the whole server, so all settings come from the state
-- hash beside the stream that a call declares.
local keys = require('keys')

local sites = {}

-- Decoded settings by their digest: decoding would cost more than the call itself.
local decoded = {}

local function decode(text)
  local settings = cjson.decode(text)
  settings.views = {}
  if settings.received then
    settings.views.received = settings.received
  end
  for _, relation in pairs(settings.relations) do
    for _, kind in ipairs({ 'count', 'flag', 'by_target', 'by_user' }) do
      local view = relation[kind]
      if view then
        view.relation = relation
        settings.views[view.name] = view
      end
    end
  end
  return settings
end

function sites.open(stream)
  local state = keys.state(stream)
  local fields =
    redis.call('HMGET', state, 'digest', 'keep_ms', 'backlog_limit', 'retained', 'full')
  local digest = fields[1]
  if not digest then
    error('COLD likesync has no settings for this stream yet: is its daemon running?', 0)
  end
  decoded[digest] = decoded[digest] or decode(redis.call('HGET', state, 'settings'))
  return {
    stream = stream,
    state = state,
    settings = decoded[digest],
    keep_ms = tonumber(fields[2]),
    backlog_limit = tonumber(fields[3]),
    retained = tonumber(fields[4]) or 0,
    full = fields[5] == '1',
  }
end

-- Opens a site for the daemon, unless a later leader, a flush or a restore has ended its term.
function sites.open_as_leader(stream, term)
  local fields =
    redis.call('HMGET', keys.state(stream), 'term', 'epoch', 'settling', 'settled', 'restored')
  if fields[1] ~= term or not fields[2] or fields[5] then
    error('DEPOSED term ' .. term .. ' has ended in Redis', 0)
  end
  local site = sites.open(stream)
  site.epoch, site.settling, site.settled = fields[2], fields[3], fields[4]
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
function sites.jitter(ttl_ms)
  return ttl_ms - math.floor(ttl_ms * math.random() / 10)
end

-- Sets a string with a lifetime, of which 0 means for ever.
function sites.store(key, value, ttl_ms)
  if ttl_ms == 0 then
    redis.call('SET', key, value)
  else
    redis.call('SET', key, value, 'PX', sites.jitter(ttl_ms))
  end
end

return sites
