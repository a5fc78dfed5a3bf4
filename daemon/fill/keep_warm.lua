-- Queues a fill for keys that were used recently and have expired or are about to, so that the next
-- reader finds them cached. views/queues.lua records the uses.
local deployments = require('stream.deployment')
local queues = require('views.queues')
local views = require('views.views')

local keep_warm = {}

local SCAN_COUNT = 250

-- For how much longer a key is kept warm that was last used at this time.
local function kept_for_ms(deployment, used_at)
  return used_at + deployment.keep_ms - deployments.now_ms(deployment)
end

-- likesync__expired: view key_id..., of keys that Redis has reported as expired -> nil
function keep_warm.expired(deployment, args)
  local view = views.all(deployment)[args[1]]
  for i = 2, queues.is_keeping(deployment) and #args or 0 do
    local used_at = view:used_at(deployment, args[i])
    if used_at and kept_for_ms(deployment, used_at) > 0 then
      queues.add(deployment, 'now', view, { args[i] })
    end
  end
end

-- Takes one list from the queue "later". Queues those of its sets that are still not cached.
function keep_warm.take_later(deployment)
  local list = redis.call('SPOP', queues.key(deployment, 'later')) or ''
  local view = views.all(deployment)[list:match('^%S*')]
  if not (view and view.kept_warm and queues.is_keeping(deployment)) then
    return
  end
  local used, missing = {}, {}
  for key_id in list:gmatch(' (%S+)') do
    used[#used + 1] = key_id
    missing[#missing + 1] = view:remaining_ms(deployment, key_id) <= 0 and key_id or nil
  end
  queues.keep(deployment, view, used, deployments.now_ms(deployment))
  queues.add(deployment, 'soon', view, missing)
end

-- likesync__sweep: view margin_ms cursor -> [next cursor, how many keys the view keeps warm]
-- One step through the recently used keys. Queues those that will expire within the margin.
function keep_warm.scan(deployment, args)
  local view, margin_ms = views.all(deployment)[args[1]], tonumber(args[2])
  local key = queues.recent_key(deployment, view)
  local page = redis.call('HSCAN', key, args[3], 'COUNT', SCAN_COUNT)
  local fields, unused, due = page[2], {}, {}
  for i = 1, #fields, 2 do
    local key_id, kept_ms = fields[i], kept_for_ms(deployment, fields[i + 1])
    if deployment.keep_ms == 0 or kept_ms <= 0 or not view.kept_warm then
      unused[#unused + 1] = key_id
    elseif not deployment.full then
      local expires = view:remaining_ms(deployment, key_id) < math.min(margin_ms, kept_ms)
      due[#due + 1] = expires and key_id or nil
    end
  end
  queues.stop_keeping(deployment, view, unused)
  queues.add(deployment, 'soon', view, due)
  return { page[1], redis.call('HLEN', key) }
end

return keep_warm
