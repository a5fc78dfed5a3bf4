-- Shows what the keys hold, for a comparison with MySQL. Where a write is not settled yet, or
-- nothing is cached, there is nothing to compare, and the answer is nil.
local flags = require('views.flag')
local keys = require('stream.keys')
local overlay = require('views.overlay')
local sets = require('views.set')
local sites = require('stream.deployment')
local tail = require('stream.unsettled')

local inspect = {}

local function is_cached(site, view, subject)
  local key = keys.view(view, subject)
  return view.owned or redis.call('EXISTS', key, keys.marker(site, key)) > 0
end

local function pair_in(site, view, id, user)
  if view.owned and tail.state(site, view.relation, id, user) then
    return false
  elseif overlay.get(site, view.relation, id, user) then
    return false
  elseif view.kind == 'flag' then
    local state = flags.get(site, view, id, user)
    return state == 1 and '0' or state == 0 and ''
  elseif view.kind == 'by_user' then
    id, user = user, id
  end
  return is_cached(site, view, id) and (sets.lookup(view, id, user) or '')
end

-- view, then for each pair: id user -> for each, "" if it does not hold, else its score or "0"
function inspect.pairs(site, args)
  local view, reply = site.settings.views[args[1]], {}
  for i = 2, #args, 2 do
    reply[i / 2] = pair_in(site, view, args[i], args[i + 1])
  end
  return reply
end

local function number_in(site, view, subject)
  local key = keys.view(view, subject)
  if view.kind == 'by_target' or view.kind == 'by_user' then
    return is_cached(site, view, subject) and (sets.count(view, key) or '?')
  elseif redis.call('EXISTS', key) == 0 then
    return false
  elseif view.kind == 'count' and overlay.has_target(site, view.relation, subject) then
    return false
  end
  return redis.call('MGET', key)[1] or '?'
end

-- view subject... -> [the stream's last entry, [each number, or each set's size]]
function inspect.numbers(site, args)
  local view, numbers = site.settings.views[args[1]], {}
  for i = 2, #args do
    numbers[i - 1] = number_in(site, view, args[i])
  end
  local last = redis.call('XREVRANGE', site.stream, '+', '-', 'COUNT', 1)[1]
  return { last and last[1] or site.settled, numbers }
end

-- view subject... -> for each, 1 if its key exists
function inspect.existence(site, args)
  local view, reply = site.settings.views[args[1]], {}
  for i = 2, #args do
    reply[i - 1] = redis.call('EXISTS', keys.view(view, args[i]))
  end
  return reply
end

-- differences: that a reconcile has left
function inspect.note_reconcile(site, args)
  redis.call('HSET', site.state, 'reconciled_at', sites.now_ms(site), 'reconcile_left', args[1])
end

return inspect
