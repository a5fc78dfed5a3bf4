-- Tells the daemon which keys to fill: those that someone has requested, and those kept warm.
--
-- A queue, "<stream>:queue:<name>", is a set of "<view> <key_id>". A key stays in it until it is
-- filled, so a crowd that requests one key causes one query.
--   now   a caller waits for the key, or it has just expired
--   soon  the key is kept warm, and is missing or about to expire
--   bulk  `likesync warm` or a resync needs the key read again
--
-- A backlog of follows names far more sets than can be loaded soon. So a large settle only lists
-- them in the set "<stream>:queue:later", as "<view> <key_id> <key_id>...". They are recorded as
-- used, and move to `soon`, when that has room.
--
-- Callers add to `now` only while it is short. In a flood, their requests go to
-- "<stream>:queue:overflow", which is served newest first and has a limit: see views/ranking.lua.
--
-- A key is kept warm for `keep_ms` after an event or a read has used it. For each view, the hash
-- "<stream>:recent:<view>" has that time by key_id, in epoch ms: see fill/keep_warm.lua.
local deployments = require('stream.deployment')

local queues = {}

local NAMES = { 'now', 'soon', 'bulk' }
local NOW_LIMIT, OVERFLOW_LIMIT = 250, 10000
local LATER_MIN, LATER_LIMIT = 30, 20000 -- key_ids in one list, and lists
local ABSENT_TTL_MS = 5 * 60 * 1000

function queues.key(deployment, name)
  return deployment.stream .. ':queue:' .. name
end

local function members(view, key_ids)
  local head, result = view.name .. ' ', { unpack(key_ids) } -- to have its full size at once
  for i = 1, #result do
    result[i] = head .. result[i]
  end
  return result
end

function queues.add(deployment, name, view, key_ids)
  if #key_ids > 0 then
    redis.call('SADD', queues.key(deployment, name), unpack(members(view, key_ids)))
  end
end

-- Removes members from one queue. The overflow counts as a part of `now`.
function queues.discard(deployment, name, list)
  redis.call('SREM', queues.key(deployment, name), unpack(list))
  if name == 'now' then
    redis.call('ZREM', queues.key(deployment, 'overflow'), unpack(list))
  end
end

-- Removes the keys from every queue.
function queues.remove(deployment, view, key_ids)
  local list = members(view, key_ids)
  for _, name in ipairs(#list > 0 and NAMES or {}) do
    queues.discard(deployment, name, list)
  end
end

function queues.size(deployment, name)
  return redis.call('SCARD', queues.key(deployment, name))
end

-- Whether anyone waits for a fill, of a view's key or of a row: see login/cache.lua.
function queues.has_callers(deployment)
  local keys = {}
  for i, name in ipairs({ 'now', 'overflow', 'bulk' }) do
    keys[i] = queues.key(deployment, name)
  end
  for name in pairs(deployment.settings.caches) do
    keys[#keys + 1] = queues.key(deployment, name)
  end
  return redis.call('EXISTS', unpack(keys)) > 0
end

-- An ACL may forbid this. Then the daemon still looks at the queues within one flush interval.
function queues.wake_daemon(deployment)
  redis.pcall('PUBLISH', deployment.stream .. ':bell', '')
end

-- Requests fills for a caller who waits. Returns false if they went to the overflow, which may drop
-- them. Those keys are not to be kept warm until they are filled: see fill/fill.lua.
function queues.request(deployment, view, key_ids)
  local overflow, waiting = queues.key(deployment, 'overflow'), queues.size(deployment, 'now')
  -- An empty `now` takes any request, since the functions of release 0.1.0 serve no overflow.
  if waiting >= NOW_LIMIT or (waiting > 0 and redis.call('ZCARD', overflow) > 0) then
    local ranking = require('views.ranking') -- only here: the script would run it in every call
    ranking.add(deployment, overflow, members(view, key_ids), OVERFLOW_LIMIT)
    return false
  end
  queues.add(deployment, 'now', view, key_ids)
  if waiting == 0 then
    queues.wake_daemon(deployment)
  end
  return true
end

-- Requests a walk through all cached keys. fill/resync.lua describes the reasons.
function queues.request_resync(stream, reasons)
  redis.call('SADD', stream .. ':resync', unpack(reasons))
  if reasons[1] == 'all' or reasons[1] == 'users' then
    deployments.invalidate_login_caches(stream)
  end
end

-- Whether keys are kept warm at present. A Redis that is nearly full is not given more to store.
function queues.is_keeping(deployment)
  return deployment.keep_ms > 0 and not deployment.full
end

function queues.recent_key(deployment, view)
  return deployment.stream .. ':recent:' .. view.name
end

-- Returns when the key was last used, if it is kept warm.
function queues.used_at(deployment, view, key_id)
  return redis.call('HGET', queues.recent_key(deployment, view), key_id)
end

-- Records that the keys were used at this time. Returns how many of them had no such record.
function queues.keep(deployment, view, key_ids, time_ms)
  if #key_ids == 0 then
    return 0
  end
  local fields = { unpack(key_ids, 1, 2 * #key_ids) } -- to have its full size at once
  local time = string.format('%d', time_ms)
  for i = 1, #key_ids do
    fields[2 * i - 1] = key_ids[i]
    fields[2 * i] = time
  end
  return redis.call('HSET', queues.recent_key(deployment, view), unpack(fields))
end

-- Records that sets which are not cached were used, and queues them for a fill.
function queues.keep_uncached(deployment, view, key_ids)
  if #key_ids >= LATER_MIN and queues.size(deployment, 'later') < LATER_LIMIT then
    queues.add(deployment, 'later', view, { table.concat(key_ids, ' ') })
  else
    queues.keep(deployment, view, key_ids, deployments.now_ms(deployment))
    queues.add(deployment, 'soon', view, key_ids)
  end
end

-- A read leaves a key's time at least this far ahead. It records one twice as far ahead, so that
-- most reads find nothing to write.
function queues.least_ahead_ms(deployment)
  return math.min(deployment.keep_ms / 20, 30 * 60 * 1000)
end

function queues.keep_after_read(deployment, view, key_ids)
  if #key_ids == 0 or not (view.kept_warm and queues.is_keeping(deployment)) then
    return
  end
  local now_ms, ahead_ms = deployments.now_ms(deployment), queues.least_ahead_ms(deployment)
  local least = string.format('%d', now_ms + ahead_ms) -- Times of one length compare as text.
  local times, due = redis.call('HMGET', queues.recent_key(deployment, view), unpack(key_ids)), {}
  for i = 1, #times do
    if not times[i] or times[i] < least then
      due[#due + 1] = key_ids[i]
    end
  end
  queues.keep(deployment, view, due, now_ms + 2 * ahead_ms)
end

function queues.stop_keeping(deployment, view, key_ids)
  if #key_ids > 0 then
    redis.call('HDEL', queues.recent_key(deployment, view), unpack(key_ids))
  end
end

-- Returns the TTL for a key that has just been filled. Anyone can make up ids, so a key whose id is
-- `absent` from MySQL gets a short one, and is no longer kept warm.
function queues.ttl_after_fill(deployment, view, key_id, absent)
  local ttl_ms = view.ttl_ms
  if absent then
    queues.stop_keeping(deployment, view, { key_id })
    ttl_ms = ttl_ms > 0 and math.min(ttl_ms, ABSENT_TTL_MS) or ABSENT_TTL_MS
  end
  return deployments.ttl_ms(deployment, ttl_ms)
end

return queues
