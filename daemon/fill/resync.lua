-- A walk through every cached key, for one or more reasons:
--   "all"          nothing can be trusted: read each key again
--   "<type> <id>"  that target or user is forgotten: drop its keys, and read again those it was in
-- Reasons wait in one set, and move to another while the daemon walks.
local caches = require('login.cache')
local entries = require('stream.entries')
local keys = require('stream.keys')
local overlay = require('views.overlay')
local queues = require('views.queues')
local recent = require('views.recent')
local sets = require('views.set')
local ticket_states = require('login.ticket_states')

local resync = { ALL = 'all' }

local REASONS_IN_A_WALK = 20

-- reason...
function resync.ask(site, reasons)
  redis.call('SADD', keys.resync(site.stream), unpack(reasons))
  if reasons[1] == resync.ALL then
    caches.void_all(site.stream)
  end
end

function resync.is_due(site)
  return redis.call('EXISTS', keys.resync(site.stream), keys.resyncing(site.stream)) > 0
end

-- -> [1 if there is a walk to make, 1 if it is for "all"]
function resync.begin(site)
  local walk = keys.resyncing(site.stream)
  if redis.call('EXISTS', walk) == 0 then
    local reasons = redis.call('SPOP', keys.resync(site.stream), REASONS_IN_A_WALK)
    if #reasons == 0 then
      return { 0, 0 }
    end
    redis.call('SADD', walk, unpack(reasons))
  end
  return { 1, redis.call('SISMEMBER', walk, resync.ALL) }
end

function resync.finish(site)
  redis.call('DEL', keys.resyncing(site.stream))
end

-- Returns whether the walk is for "all", and a set of the forgotten ids for each type.
local function read_reasons(site)
  local all, forgotten = false, {}
  for _, reason in ipairs(redis.call('SMEMBERS', keys.resyncing(site.stream))) do
    local type_name, id = reason:match('^(%S+) (%S+)$')
    if id then
      forgotten[type_name] = forgotten[type_name] or {}
      forgotten[type_name][id] = true
    else
      all = true
    end
  end
  return all, forgotten
end

local function has_any(view, subject, members)
  for member in pairs(members) do
    if sets.lookup(view, subject, member) then
      return true
    end
  end
end

-- Returns "drop", "refill" or nothing.
local function after_forget(view, subject, targets, users)
  if view.kind == 'flag' then
    local id, user = subject:match('^(%S+) (%S+)$')
    return (targets[id] or users[user]) and 'drop'
  elseif view.kind == 'received' then -- A forgotten target's author may be unknown by now.
    return users[subject] and 'drop' or 'refill'
  elseif view.kind == 'by_user' then
    return users[subject] and 'drop' or has_any(view, subject, targets) and 'refill'
  elseif targets[subject] then
    return 'drop'
  end
  return next(users) and (view.kind == 'count' or has_any(view, subject, users)) and 'refill'
end

local function drop(site, view, subjects)
  for _, subject in ipairs(subjects) do
    local key = keys.view(view, subject)
    redis.call('UNLINK', key, keys.marker(site, key))
  end
  recent.forget(site, view, subjects)
  queues.remove(site, view, subjects)
  if view.owned then -- It may have a like from after the forget.
    queues.add(site, 'bulk', view, subjects)
  end
end

-- view subject...: keys that the walk has found.
function resync.visit(site, args)
  local view, all, forgotten = site.settings.views[args[1]], read_reasons(site)
  local targets = view.relation and forgotten[view.relation.type] or {}
  local users = forgotten[site.settings.user_type] or {}
  local dropped, refilled = {}, {}
  for i = 2, #args do
    local action = next(forgotten) and after_forget(view, args[i], targets, users)
    if action == 'drop' and not view.held then
      dropped[#dropped + 1] = args[i]
    elseif action or (all and not view.owned) then
      refilled[#refilled + 1] = args[i]
    end
  end
  drop(site, view, dropped)
  queues.add(site, 'bulk', view, refilled)
end

-- A stream that was made anew can use an id again, so this looks at what the entry says.
local function is_waiting(site, relation, id, user, write)
  local found = redis.call('XRANGE', site.stream, write.entry, write.entry)[1]
  local written = table.concat(entries.fields(relation, id, user, write.state), ' ') .. ' '
  return entries.before(site.settled, write.entry)
    and found
    and (table.concat(found[2], ' ') .. ' '):sub(1, #written) == written
end

-- key cursor -> [next cursor]
-- One step through one overlay. Drops the pending writes that no settle will come for.
function resync.clean_overlay(site, args)
  if args[1] == keys.ticket_overlay(site) then
    return { ticket_states.clean_overlay(site, args[2]) }
  end
  local name, id = keys.parse_overlay(site, args[1])
  local relation = site.settings.relations[name]
  if not relation then
    redis.call('UNLINK', args[1])
    return { '0' }
  end
  local cursor, writes = overlay.scan_target(site, relation, id, args[2])
  local users = {}
  for user, write in pairs(writes) do
    if not is_waiting(site, relation, id, user, write) then
      users[#users + 1] = user
    end
  end
  overlay.drop(site, relation, id, users)
  return { cursor }
end

-- cursor -> [next cursor, overlay keys]. One step through the whole database.
function resync.find_overlays(site, args)
  local page, found = redis.call('SCAN', args[1], 'COUNT', 500, 'TYPE', 'hash'), {}
  local of_tickets = site.settings.caches.ticket and keys.ticket_overlay(site)
  for _, key in ipairs(page[2]) do
    if key == of_tickets or keys.parse_overlay(site, key) then
      found[#found + 1] = key
    end
  end
  return { page[1], found }
end

return resync
