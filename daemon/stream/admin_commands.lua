-- Appends the tools' entries, which model/order.h describes. They are no part of the backlog, so
-- the unsettled ones are counted.
local orders = {}

local function append(site, kind, type_name, id, ...)
  local entry = redis.call('XADD', site.stream, '*', 'op', kind, 'type', type_name, 'id', id, ...)
  redis.call('HINCRBY', site.state, 'orders', 1)
  return entry
end

function orders.recount(site, relation, id, least)
  local verb = relation.verb
  return append(site, 'recount', relation.type, id, 'likesync_verb', verb, 'likesync_least', least)
end

-- kind type verb id... -> the last entry
function orders.add(site, args)
  local last
  for i = 4, #args do
    last = append(site, args[1], args[2], args[i], 'likesync_verb', args[3])
  end
  return last
end

return orders
