-- A zset of requests for fills, which decides who is served when more come than MySQL can answer.
--
-- A member's score is the time of its latest request, in epoch ms, and the highest is served first.
-- A repeated request scores a little ahead. So a user who waits and asks again passes a crawler
-- that asks for each id once, however many ids that has asked for.
--
-- An application's ACL allows ZREVRANGE, and no other command that reads or removes a range.
local deployments = require('stream.deployment')

local ranking = {}

-- Longer than a round of fills. Much longer, and repeats alone could leave no room for a newcomer.
local REPEAT_LEAD_MS = 100

local function scored(members, time_ms)
  local arguments, score = {}, string.format('%d', time_ms)
  for i = 1, #members do
    arguments[2 * i - 1], arguments[2 * i] = score, members[i]
  end
  return unpack(arguments)
end

-- Records a request for each member, and drops the lowest beyond `limit`. Returns those.
function ranking.add(deployment, key, members, limit)
  local now_ms = deployments.now_ms(deployment)
  redis.call('ZADD', key, 'XX', scored(members, now_ms + REPEAT_LEAD_MS))
  redis.call('ZADD', key, 'NX', scored(members, now_ms))
  local dropped = redis.call('ZREVRANGE', key, limit, -1)
  if #dropped > 0 then
    redis.call('ZREM', key, unpack(dropped))
  end
  return dropped
end

-- Returns up to `count` members, in the order in which to serve them.
function ranking.first(key, count)
  return redis.call('ZREVRANGE', key, 0, count - 1)
end

return ranking
