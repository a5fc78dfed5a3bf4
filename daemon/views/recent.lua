-- Which keys an event or a call has named, and when. These are kept in the cache unasked.
-- Each view has a hash from subject to epoch ms.
local keys = require('stream.keys')
local sites = require('stream.deployment')

local recent = {}

-- Whether named keys are kept. A Redis that is nearly full is not given more to hold.
function recent.keeping(site)
  return site.keep_ms > 0 and not site.full
end

local function stamp(site, view, subjects, time_ms)
  if #subjects == 0 then
    return
  end
  local fields, time = {}, string.format('%d', time_ms)
  for i = 1, #subjects do
    fields[2 * i - 1] = subjects[i]
    fields[2 * i] = time
  end
  redis.call('HSET', keys.recent(site, view), unpack(fields))
end

function recent.named_by_event(site, view, subjects)
  if recent.keeping(site) and not view.owned then
    stamp(site, view, subjects, sites.now_ms(site))
  end
end

-- Dates the stamps a little ahead, so that most reads find nothing to write.
function recent.named_by_call(site, view, subjects)
  if #subjects == 0 or view.owned or not recent.keeping(site) then
    return
  end
  local now_ms, due = sites.now_ms(site), {}
  local now = string.format('%d', now_ms) -- All times have as many digits, so they compare as text.
  local times = redis.call('HMGET', keys.recent(site, view), unpack(subjects))
  for i = 1, #times do
    if not times[i] or times[i] < now then
      due[#due + 1] = subjects[i]
    end
  end
  stamp(site, view, due, now_ms + math.min(site.keep_ms / 10, 3600 * 1000))
end

function recent.forget(site, view, subjects)
  if #subjects > 0 then
    redis.call('HDEL', keys.recent(site, view), unpack(subjects))
  end
end

-- For how much longer a key with this stamp is kept.
function recent.remaining_ms(site, time)
  return tonumber(time) + site.keep_ms - sites.now_ms(site)
end

function recent.has(site, view, subject)
  local time = redis.call('HGET', keys.recent(site, view), subject)
  return time and recent.remaining_ms(site, time) > 0
end

return recent
