-- Redis's side of `likesync import`, which brings what keys from before likesync have into MySQL.
-- It appends events and recounts, which the leader stores like any others.
--
-- A pair is checked and appended in one call, so that no unlike can come between. All the checks
-- come before the first append, since one of them can fail with STALE.
--
-- A forget cannot remove its id from keys that await an import. So the set "<stream>:forgotten"
-- keeps its "<type> <id>" until the import, which discards the id's pairs that MySQL lacks.
local entries = require('stream.entries')
local queues = require('views.queues')
local unsettled = require('stream.unsettled')
local views = require('views.views')

local import = {}

local function forgotten_key(deployment)
  return deployment.stream .. ':forgotten'
end

local function any_awaits_import(deployment)
  for _, view in pairs(views.all(deployment)) do
    if view.awaiting_import then
      return true
    end
  end
end

function import.note_forget(deployment, type_name, id)
  if any_awaits_import(deployment) then
    redis.call('SADD', forgotten_key(deployment), type_name .. ' ' .. id)
  end
end

local function is_forgotten(deployment, type_name, id, dry)
  return redis.call('SISMEMBER', forgotten_key(deployment), type_name .. ' ' .. id) == 1
    or not dry and unsettled.has_forget(deployment, type_name, id)
end

local function append(deployment, op, relation, pair, ...)
  return entries.append_event(deployment.stream, op, relation.type, pair.id, pair.user, ...)
end

-- `least` is the lowest result that the recount may have: a number, or "counter" for MySQL's.
local function append_recount(deployment, relation, id, least)
  return entries.append_admin_command(deployment, 'recount', relation.type, id, relation.verb,
    'likesync_least', least)
end

-- A pair that is in two views is imported only from the one by target.
local function is_source_of(view, id, user)
  local by_target = view.relation.by_target
  return not (by_target and view ~= by_target and by_target:find_pair(id, user))
    and view:find_pair(id, user)
end

local function add_pairs(deployment, view, args, dry)
  local relation, taken, discarded = view.relation, {}, {}
  for i = 1, #args, 3 do
    local id, user = args[i], args[i + 1]
    if is_source_of(view, id, user) then
      if dry or not unsettled.state(deployment, relation, id, user) then
        local forgotten = is_forgotten(deployment, relation.type, id, dry)
          or is_forgotten(deployment, deployment.settings.user_type, user, dry)
        table.insert(forgotten and discarded or taken, { id = id, user = user, at = args[i + 2] })
      end
    end
  end
  for _, pair in ipairs(dry and {} or discarded) do
    views.discard_pair(deployment, relation, pair.id, pair.user)
  end
  local last, recounts = nil, {}
  for _, pair in ipairs(dry and {} or taken) do
    local time = view.sorted and { 'at', pair.at } or {}
    last = append(deployment, relation.verb, relation, pair, 'likesync_imported', 1, unpack(time))
    if relation.counted and recounts[#recounts] ~= pair.id then
      recounts[#recounts + 1] = pair.id
    end
  end
  for _, id in ipairs(recounts) do -- Keys expire, so a counter may rightly be above what they have.
    last = append_recount(deployment, relation, id, 'counter')
  end
  if last then
    unsettled.skip_to(deployment, last)
  end
  return #taken
end

-- The time in the view by target wins here too, unless likesync has filled that key from the row.
local function time_to_import(deployment, view, id, user)
  local by_target = view.relation.by_target
  local score = by_target and by_target:find_pair(id, user)
  if view ~= by_target then
    score = not (score and by_target:is_preexisting(deployment, id)) and view:find_pair(id, user)
  end
  return score and tonumber(score)
end

local function correct_times(deployment, view, args)
  local relation, earliest, taken = view.relation, tonumber(args[1]), {}
  for i = 2, #args, 3 do
    local id, user = args[i], args[i + 1]
    local time = time_to_import(deployment, view, id, user)
    local older = time and time >= earliest and time < tonumber(args[i + 2])
    if older and not unsettled.state(deployment, relation, id, user) then
      taken[#taken + 1] = { id = id, user = user, at = string.format('%d', time) }
    end
  end
  for _, pair in ipairs(taken) do
    append(deployment, 'un' .. relation.verb, relation, pair)
    append(deployment, relation.verb, relation, pair, 'at', pair.at)
  end
  return #taken
end

-- likesync__import_pairs, in two forms -> how many pairs it took
--   dry|store view, then for each pair that MySQL lacks, sorted: id user at
--     Appends an add for each that is still in the view and has no unsettled event. Removes it
--     from the keys instead if its target or user is forgotten.
--   retime view, the earliest time that the column takes, then for each: id user, its row's time
--     Appends an undo and an add for each whose time in the view is older than its row's.
function import.pairs(deployment, args)
  local mode = table.remove(args, 1)
  local view = views.all(deployment)[table.remove(args, 1)]
  if mode == 'retime' then
    return correct_times(deployment, view, args)
  end
  return add_pairs(deployment, view, args, mode == 'dry')
end

-- likesync__import_counts: dry|store view, then for each target: id and MySQL's count
-- -> [how many counts are higher in Redis, how many keys do not have a number]
-- Appends a recount that raises MySQL's counter, for each that is higher.
function import.counts(deployment, args)
  local dry, view = args[1] == 'dry', views.all(deployment)[args[2]]
  local higher, unreadable = {}, 0
  for i = 3, #args, 2 do
    local count, is_unreadable = view:count_to_import(deployment, args[i], args[i + 1] + 0, dry)
    if count and is_forgotten(deployment, view.relation.type, args[i], dry) then
      count = nil
    end
    higher[#higher + 1] = count and { id = args[i], count = string.format('%d', count) }
    unreadable = unreadable + (is_unreadable and 1 or 0)
  end
  for _, target in ipairs(view.relation.counted and not dry and higher or {}) do
    append_recount(deployment, view.relation, target.id, target.count)
  end
  return { #higher, unreadable }
end

-- likesync__import_finish: -> nil
-- Follows the adoption. Asks for a resync of the keys that the forgets had to leave alone.
function import.finish(deployment)
  for _, reason in ipairs(redis.call('SMEMBERS', forgotten_key(deployment))) do
    queues.request_resync(deployment.stream, { reason })
  end
  if not any_awaits_import(deployment) then
    redis.call('UNLINK', forgotten_key(deployment))
  end
end

return import
