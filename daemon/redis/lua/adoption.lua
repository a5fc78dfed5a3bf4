-- Keys that predate likesync. Until an import has put what they hold into MySQL, their relation is
-- "held": such a key follows writes in place, and is never expired, replaced or removed.
local counts = require('counts')
local entries = require('entries')
local flags = require('flags')
local keys = require('keys')
local orders = require('orders')
local overlay = require('overlay')
local sets = require('sets')
local tail = require('tail')

local adoption = {}

-- pattern...: the views that are not held, from now on.
function adoption.publish(site, args)
  redis.call('HSET', site.state, 'adopted', '\n' .. table.concat(args, '\n') .. '\n')
  redis.call('HDEL', site.state, 'rehold')
end

-- pattern... -> [1 if the application's own keys must be held again, then 1 for each adopted one]
function adoption.read(stream, args)
  local adopted, rehold = unpack(redis.call('HMGET', keys.state(stream), 'adopted', 'rehold'))
  local reply = { rehold and 1 or 0 }
  for i, pattern in ipairs(args) do
    reply[i + 1] = adopted and adopted:find('\n' .. pattern .. '\n', 1, true) and 1 or 0
  end
  return reply
end

local function is_foreign(site, view, subject)
  if view.kind == 'flag' then -- Before its view is adopted, we write a flag only beside an overlay.
    return not overlay.get(site, view.relation, subject:match('^(%S+) (%S+)$'))
  end
  return view.owned or redis.call('EXISTS', keys.marker(site, keys.view(view, subject))) == 0
end

-- view subject..., of keys that exist -> 1 if likesync did not write one of them
function adoption.find_foreign(site, args)
  for i = 2, #args do
    if is_foreign(site, site.settings.views[args[1]], args[i]) then
      return 1
    end
  end
  return 0
end

-- Where a pair is in two views, only the one by target brings it in.
local function is_ours_to_import(view, id, user)
  local by_target = view.relation.by_target
  if view ~= by_target and by_target and sets.lookup(by_target, id, user) then
    return false
  elseif view.kind == 'flag' then
    return flags.is_set(view, id, user)
  elseif view.kind == 'by_user' then
    return sets.lookup(view, user, id)
  end
  return sets.lookup(view, id, user)
end

-- dry view, then for each pair that MySQL lacks, sorted: id user at -> how many it took
--
-- A pair is checked and appended in one step, so that no unlike can come between. All the checks
-- come first, since one of them can fail.
function adoption.import_pairs(site, args)
  local dry, view, taken = args[1] == '1', site.settings.views[args[2]], {}
  local relation = view.relation
  for i = 3, #args, 3 do
    local id, user = args[i], args[i + 1]
    if is_ours_to_import(view, id, user) and (dry or not tail.state(site, relation, id, user)) then
      taken[#taken + 1] = i
    end
  end
  local last, recounts = nil, {}
  for _, i in ipairs(dry and {} or taken) do
    local fields = entries.fields(relation, args[i], args[i + 1], 1)
    fields[9], fields[10] = 'likesync_imported', 1
    if args[i + 2] ~= '' then
      fields[11], fields[12] = 'at', args[i + 2]
    end
    last = redis.call('XADD', site.stream, '*', unpack(fields))
    if relation.counted and recounts[#recounts] ~= args[i] then
      recounts[#recounts + 1] = args[i]
    end
  end
  for _, id in ipairs(recounts) do -- Flags expire, so a counter may rightly know of more than they.
    last = orders.recount(site, relation, id, relation.count and 'counter' or 0)
  end
  if last then
    tail.skip_to(site, last)
  end
  return #taken
end

-- Once a view is adopted, no marker tells our counts from others. But with no write pending, one of
-- ours is what MySQL has.
local function is_foreign_count(site, view, id, higher, dry)
  local relation = view.relation
  if view.held or view.owned then
    return is_foreign(site, view, id)
  end
  return higher
    and not overlay.has_target(site, relation, id)
    and (dry or not tail.has_target(site, relation, id))
end

-- dry view, then for each target: id and MySQL's count -> how many are [higher, unreadable]
function adoption.import_counts(site, args)
  local dry, view, higher, unreadable = args[1] == '1', site.settings.views[args[2]], 0, 0
  local differing = {}
  for i = 3, #args, 2 do
    local id, stored = args[i], tonumber(args[i + 1])
    local count = counts.read(view, id)
    if not count then
      unreadable = unreadable + redis.call('EXISTS', keys.view(view, id))
    elseif count ~= stored and is_foreign_count(site, view, id, count > stored, dry) then
      higher = higher + (count > stored and 1 or 0)
      differing[id] = string.format('%d', count)
    end
  end
  for id, count in pairs(view.relation.counted and not dry and differing or {}) do
    orders.recount(site, view.relation, id, count)
  end
  return { higher, unreadable }
end

return adoption
