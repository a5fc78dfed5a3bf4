-- What cached rows and login tickets share: a hash for each id, a queue of the ids that wait for a
-- fill, and a list of those that MySQL lacks. Anyone can make up ids, so the last two have limits,
-- and the queue is not the one that likes wait in.
--
-- An id waits under a mark, which is the time of its ask. The daemon reads the marks before it
-- takes its snapshot, and a fill counts only while its mark is still there. So whatever drops an id
-- also stops the fills that are under way, and so does the loss of the queue.
local keys = require('stream.keys')
local queues = require('views.queues')
local sites = require('stream.deployment')

local caches = { ABSENT = {} }

local QUEUE_LIMIT, ABSENT_LIMIT = 5000, 10000

local GENERATION = '' -- as a hash's field: no column has this name

local function now_us()
  local time = redis.call('TIME')
  return string.format('%s%06d', time[1], time[2])
end

-- From now on, nothing that is cached counts.
function caches.void_all(stream)
  redis.call('HSET', keys.state(stream), 'generation', now_us())
end

-- Returns nil unless the config has this cache.
function caches.open(site, name)
  local settings = site.settings.caches[name]
  return settings
    and {
      site = site,
      settings = settings,
      generation = redis.call('HGET', site.state, 'generation') or '',
      queue = keys.queue(site, name),
      absent = keys.absent(site, name),
    }
end

-- Key names show in notifications and in tools' output, so a secret id is not part of one.
local function key_of(cache, id)
  local settings = cache.settings
  return keys.cached(cache.site, settings.name, settings.secret and redis.sha1hex(id) or id)
end

local function absent_member(cache, id)
  return cache.generation .. ' ' .. id
end

-- Returns the values of these fields, or ABSENT, or nil if the id is not cached.
function caches.read(cache, id, fields)
  local values = redis.call('HMGET', key_of(cache, id), GENERATION, unpack(fields))
  if table.remove(values, 1) == cache.generation then
    return values
  end
  local absent_until = redis.call('ZSCORE', cache.absent, absent_member(cache, id))
  return absent_until and tonumber(absent_until) > sites.now_ms(cache.site) and caches.ABSENT or nil
end

-- What finds no room is asked for again by the next call.
function caches.ask(cache, ids)
  local waiting, mark, members = redis.call('ZCARD', cache.queue), now_us(), {}
  for i = 1, math.min(#ids, QUEUE_LIMIT - waiting) do
    members[2 * i - 1], members[2 * i] = mark, ids[i]
  end
  if #members > 0 then
    redis.call('ZADD', cache.queue, 'NX', unpack(members))
    if waiting == 0 then
      queues.ring(cache.site)
    end
  end
end

-- The ids that have waited longest, each followed by its mark.
function caches.asked(site, name, count)
  return redis.call('ZRANGE', keys.queue(site, name), 0, count - 1, 'WITHSCORES')
end

function caches.is_waiting(cache, id, mark)
  return tonumber(redis.call('ZSCORE', cache.queue, id)) == tonumber(mark)
end

function caches.drop(cache, id)
  redis.call('UNLINK', key_of(cache, id))
  redis.call('ZREM', cache.absent, absent_member(cache, id))
  redis.call('ZREM', cache.queue, id)
end

-- Takes names and values, or ABSENT.
function caches.put(cache, id, fields)
  caches.drop(cache, id)
  local site, settings = cache.site, cache.settings
  if fields == caches.ABSENT then
    local until_ms = sites.now_ms(site) + settings.no_ttl_ms
    redis.call('ZADD', cache.absent, until_ms, absent_member(cache, id))
    redis.call('ZREMRANGEBYRANK', cache.absent, 0, -ABSENT_LIMIT - 1)
    redis.call('PEXPIRE', cache.absent, settings.no_ttl_ms)
  else
    local key = key_of(cache, id)
    redis.call('HSET', key, GENERATION, cache.generation, unpack(fields))
    redis.call('PEXPIRE', key, sites.lifetime(site, settings.ttl_ms))
  end
end

return caches
