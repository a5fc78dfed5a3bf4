-- Keys that predate likesync. Until an import has put what they hold into MySQL, their relation is
-- "held": such a key follows writes in place, and is never expired, replaced or removed.
local counts = require('views.count')
local entries = require('stream.entries')
local flags = require('views.flag')
local held = require('views.held')
local keys = require('stream.keys')
local orders = require('stream.admin_commands')
local overlay = require('views.overlay')
local sets = require('views.set')
local tail = require('stream.unsettled')

local adoption = {}

-- pattern...: the views that are not held, from now on. One that has left the config stays adopted,
-- since the keys that it left behind are ours, and out of date.
function adoption.publish(site, args)
  local configured = {}
  for _, view in pairs(site.settings.views) do
    configured[view.pattern] = true
  end
  for pattern in (redis.call('HGET', site.state, 'adopted') or ''):gmatch('[^\n]+') do
    args[#args + 1] = not configured[pattern] and pattern or nil
  end
  redis.call('HSET', site.state, 'adopted', '\n' .. table.concat(args, '\n') .. '\n')
  redis.call('HDEL', site.state, 'rehold')
end

-- pattern... -> [rehold, same_stream, then for each: adopted], each 1 or 0, as in struct witness
function adoption.read(stream, args)
  local adopted, rehold, position =
    unpack(redis.call('HMGET', keys.state(stream), 'adopted', 'rehold', 'previous_position'))
  local same_stream = not adopted and position and entries.exists(stream, position)
  local reply = { rehold and 1 or 0, same_stream and 1 or 0 }
  for i, pattern in ipairs(args) do
    reply[i + 2] = adopted and adopted:find('\n' .. pattern .. '\n', 1, true) and 1 or 0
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

-- Takes further fields as names and values.
local function append(site, relation, id, user, state, ...)
  local fields = entries.fields(relation, id, user, state)
  for _, field in ipairs({ ... }) do
    fields[#fields + 1] = field
  end
  return redis.call('XADD', site.stream, '*', unpack(fields))
end

-- For each pair that MySQL lacks, sorted: id user at -> how many it took
local function add_pairs(site, view, args, dry)
  local relation, taken = view.relation, {}
  for i = 1, #args, 3 do
    local id, user = args[i], args[i + 1]
    if is_ours_to_import(view, id, user) and (dry or not tail.state(site, relation, id, user)) then
      taken[#taken + 1] = { id = id, user = user, at = args[i + 2] }
    end
  end
  local last, recounts = nil, {}
  for _, pair in ipairs(dry and {} or taken) do
    local time = view.sorted and { 'at', pair.at } or {}
    last = append(site, relation, pair.id, pair.user, 1, 'likesync_imported', 1, unpack(time))
    if relation.counted and recounts[#recounts] ~= pair.id then
      recounts[#recounts + 1] = pair.id
    end
  end
  for _, id in ipairs(recounts) do -- Keys expire, so a counter may rightly know of more than they.
    last = orders.recount(site, relation, id, 'counter')
  end
  if last then
    tail.skip_to(site, last)
  end
  return #taken
end

-- The target's score wins here too, unless we loaded its key from the row.
local function first_score(site, view, id, user)
  local by_target = view.relation.by_target
  local score = by_target and sets.lookup(by_target, id, user)
  if view ~= by_target then
    score = not (score and is_foreign(site, by_target, id)) and sets.lookup(view, user, id)
  end
  return score and tonumber(score)
end

-- The earliest time that the column takes, then for each pair: id user and its row's time
local function retime_pairs(site, view, args)
  local relation, earliest, taken = view.relation, tonumber(args[1]), {}
  for i = 2, #args, 3 do
    local id, user = args[i], args[i + 1]
    local score = first_score(site, view, id, user)
    local older = score and score >= earliest and score < tonumber(args[i + 2])
    if older and not tail.state(site, relation, id, user) then
      taken[#taken + 1] = { id = id, user = user, at = string.format('%d', score) }
    end
  end
  for _, pair in ipairs(taken) do
    append(site, relation, pair.id, pair.user, 0)
    append(site, relation, pair.id, pair.user, 1, 'at', pair.at)
  end
  return #taken
end

-- dry|store|retime view, then as above.
--
-- A pair is checked and appended in one step, so that no unlike can come between. All the checks
-- come first, since one of them can fail.
function adoption.import_pairs(site, args)
  local mode = table.remove(args, 1)
  local view = site.settings.views[table.remove(args, 1)]
  if mode == 'retime' then
    return retime_pairs(site, view, args)
  end
  return add_pairs(site, view, args, mode == 'dry')
end

-- Once a view is adopted, no marker tells our counts from others. But with no write pending, one of
-- ours is what MySQL has.
local function is_foreign_count(site, view, id, dry)
  local relation = view.relation
  if view.held or view.owned then
    return is_foreign(site, view, id)
  end
  return not overlay.has_target(site, relation, id)
    and (dry or not tail.has_target(site, relation, id))
end

-- What the unsettled plain events will add to a held count. A recount takes effect after them.
local function unsettled_delta(site, view, id)
  local delta = 0
  for _, change in ipairs(view.owned and {} or tail.changes_of_target(site, view.relation, id)) do
    delta = delta + change.state - held.counted(site, view.relation, id, change.member)
  end
  return delta
end

-- With no counter to raise, a count is only too high by what the unsettled events cannot explain.
local function is_higher(site, view, id, excess, dry)
  if excess > 0 and not (dry or view.relation.counted) then
    for _, change in ipairs(tail.changes_of_target(site, view.relation, id)) do
      excess = excess - change.state
    end
  end
  return excess > 0 and is_foreign_count(site, view, id, dry)
end

-- dry|store view, then for each target: id and MySQL's count -> how many are [higher, unreadable]
--
-- A lower count changes nothing: an INCR on a key that had expired makes one.
function adoption.import_counts(site, args)
  local dry, view, unreadable = args[1] == 'dry', site.settings.views[args[2]], 0
  local higher = {}
  for i = 3, #args, 2 do
    local id, stored = args[i], tonumber(args[i + 1])
    local count = counts.read(view, id)
    if not count then
      unreadable = unreadable + redis.call('EXISTS', keys.view(view, id))
    elseif is_higher(site, view, id, count - stored, dry) then
      count = dry and count or math.max(count + unsettled_delta(site, view, id), 0)
      higher[#higher + 1] = { id = id, count = string.format('%d', count) }
    end
  end
  for _, target in ipairs(view.relation.counted and not dry and higher or {}) do
    orders.recount(site, view.relation, target.id, target.count)
  end
  return { #higher, unreadable }
end

return adoption
