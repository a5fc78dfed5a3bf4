-- A summary has the few settings that api/usual_write.lua needs of a relation that it can serve.
-- The state's field "summary:<verb>:<type's name or code>" has them as a JSON array.
--
-- The function library remembers a summary for as long as the state's field `version` keeps the
-- value that the summary begins with.
local deployments = require('stream.deployment')
local pending = require('views.pending')
local queues = require('views.queues')
local views = require('views.views')

local summaries = {}

local remembered = {} -- by stream, verb and type

local function checked_key(stream) -- See api/usual_write.lua.
  return stream .. ':checked'
end

local function is_usual(relation)
  return relation.flag and relation.count and #relation.views == 2
    and relation.id.max and relation.user.max
    and not (relation.app_managed or relation.flag.awaiting_import)
end

-- api/usual_write.lua takes these values in the same order.
local function summarize(deployment, relation, version)
  local flag, count = relation.flag, relation.count
  return cjson.encode({
    version, checked_key(deployment.stream),
    relation.type, deployment.backlog_limit,
    #relation.id.max - 1, #relation.user.max - 1, -- Any id with so few digits fits its column.
    count.prefix, count.suffix,
    queues.is_keeping(deployment) and count.name .. ' ', -- before an id, in a queue
    flag.prefix, flag.infix, flag.suffix, flag.user_first or false,
    ('%d'):format(flag.ttl_ms), ('%d'):format(flag.no_ttl_ms),
    deployment.marker_prefix, pending.key(deployment.stream, relation.name),
  })
end

-- Replaces the stored summaries. Call it after any change to what they are made from.
function summaries.store(stream)
  local deployment, version = deployments.open(stream), deployments.now_us()
  for field in (redis.call('HGET', deployment.state, 'summaries') or ''):gmatch('%S+') do
    redis.call('HDEL', deployment.state, field)
  end
  local fields = {} -- none while an older daemon leads, whose writes take the general path
  for _, relation in pairs(deployment.format == FORMAT and deployment.settings.relations or {}) do
    for spelling, name in pairs(deployment.settings.types) do
      if name == relation.type and is_usual(views.bind_relation(deployment, relation)) then
        fields[#fields + 1] = 'summary:' .. relation.verb .. ':' .. spelling
        local summary = summarize(deployment, relation, version)
        redis.call('HSET', deployment.state, fields[#fields], summary)
      end
    end
  end
  redis.call('HSET', deployment.state, 'summaries', table.concat(fields, ' '), 'version', version)
  redis.call('DEL', checked_key(stream))
end

-- Returns the summary that the library remembers, if any, without a command.
function summaries.recall(stream, verb, type_text)
  local of_verb = remembered[stream] and remembered[stream][verb]
  local summary = of_verb and of_verb[type_text]
  return summary and not summary.is_stale and summary
end

-- Returns the stored summary, if the relation has one. A write sets its `is_stale` once it finds
-- another version.
function summaries.read(stream, verb, type_text)
  local field = 'summary:' .. verb .. ':' .. type_text
  local json = redis.call('HGET', deployments.state_key(stream), field)
  if not json then
    return nil
  end
  local summary = cjson.decode(json)
  summary.is_partitioned = stream:sub(1, 1) == '{'
  remembered[stream] = remembered[stream] or {}
  remembered[stream][verb] = remembered[stream][verb] or {}
  remembered[stream][verb][type_text] = summary
  return summary
end

return summaries
