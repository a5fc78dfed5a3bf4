-- Finds the keys that need a fill although no caller asked for one.
local arguments = require('arguments')
local entries = require('entries')
local keys = require('keys')
local overlay = require('overlay')
local queues = require('queues')
local recent = require('recent')
local sets = require('sets')

local upkeep = {}

local SCAN_COUNT = 250

-- Returns the view that a key belongs to, and its subject.
local function identify(site, key)
  for _, view in pairs(site.settings.views) do
    local id, user = keys.parse_view(view, key)
    if id and not arguments.id_problem(view.subject, id) then
      if not user then
        return view, id
      elseif not arguments.id_problem(view.relation.user, user) then
        return view, id .. ' ' .. user
      end
    end
  end
end

-- key...: Redis has said that these expired. Asks for those that are kept.
function upkeep.expired(site, args)
  for _, key in ipairs(recent.keeping(site) and args or {}) do
    local view, subject = identify(site, key)
    if view and recent.has(site, view, subject) then
      queues.ask(site, view, subject)
    end
  end
end

local function life_ms(site, view, subject)
  local key = keys.view(view, subject)
  if view.kind == 'by_target' or view.kind == 'by_user' then
    local size = sets.size(site, view, subject)
    if not size then
      return 0
    end
    key = size > 0 and key or keys.marker(site, key)
  end
  local ttl_ms = redis.call('PTTL', key)
  return ttl_ms == -1 and math.huge or ttl_ms
end

-- view margin_ms cursor -> [next cursor, how many keys the view keeps]
-- One step through the recently named keys. Queues those that will not outlive the margin.
function upkeep.sweep(site, args)
  local view, margin_ms = site.settings.views[args[1]], tonumber(args[2])
  local key = keys.recent(site, view)
  local page = redis.call('HSCAN', key, args[3], 'COUNT', SCAN_COUNT)
  local fields, old, due = page[2], {}, {}
  for i = 1, #fields, 2 do
    local subject, remaining_ms = fields[i], recent.remaining_ms(site, fields[i + 1])
    if site.keep_ms == 0 or remaining_ms <= 0 then
      old[#old + 1] = subject
    elseif not site.full and life_ms(site, view, subject) < math.min(margin_ms, remaining_ms) then
      due[#due + 1] = subject
    end
  end
  recent.forget(site, view, old)
  queues.add(site, 'soon', view, due)
  return { page[1], redis.call('HLEN', key) }
end

-- A stream that was made anew can use an id again, so this looks at what the entry says.
local function is_waiting(site, relation, id, user, write)
  local found = redis.call('XRANGE', site.stream, write.entry, write.entry)[1]
  local written = entries.fields(relation, id, user, write.state)
  return entries.before(site.settled, write.entry)
    and found
    and table.concat(found[2], ' ') == table.concat(written, ' ')
end

-- Drops the pending writes that no settle will come for, because their entries are gone.
-- Returns the cursor to go on from.
local function drop_orphans(site, relation, id, cursor)
  local next_cursor, writes = overlay.scan_target(site, relation, id, cursor)
  local users = {}
  for user, write in pairs(writes) do
    if not is_waiting(site, relation, id, user, write) then
      users[#users + 1] = user
    end
  end
  overlay.revise(site, relation, id, users, function() end)
  return next_cursor
end

-- key cursor -> [next cursor]. One step through one overlay.
function upkeep.clean_overlay(site, args)
  local name, id = keys.parse_overlay(site, args[1])
  local relation = site.settings.relations[name]
  if not relation then
    redis.call('UNLINK', args[1])
    return { '0' }
  end
  return { drop_orphans(site, relation, id, args[2]) }
end

-- cursor -> [next cursor, overlay keys]. One step through the whole database.
function upkeep.find_overlays(site, args)
  local page, found = redis.call('SCAN', args[1], 'COUNT', SCAN_COUNT, 'TYPE', 'hash'), {}
  for _, key in ipairs(page[2]) do
    if keys.parse_overlay(site, key) then
      found[#found + 1] = key
    end
  end
  return { page[1], found }
end

-- cursor -> [next cursor]
-- One step through the whole database. Queues every cached key to be read again.
function upkeep.resync(site, args)
  local page = redis.call('SCAN', args[1], 'COUNT', SCAN_COUNT)
  for _, key in ipairs(page[2]) do
    local view, subject = identify(site, keys.unmarked(site, key))
    if view then
      queues.add(site, 'bulk', view, { subject })
    end
  end
  return { page[1] }
end

function upkeep.finish_resync(site)
  redis.call('HDEL', site.state, 'resync')
end

return upkeep
