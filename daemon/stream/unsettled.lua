-- The unsettled events, by pair. They play the overlay's part for an application that writes its
-- own keys, and for an import, which must both reckon with plain events.
--
-- What has been read stays in the library's memory, so that each entry is parsed about once.
local arguments = require('model.arguments')
local entries = require('stream.entries')

local tail = {}

local READ_LIMIT = 1000 -- entries in one call
local SIZE_LIMIT = 50000

local remembered = {} -- by stream

local function parse(site, flat)
  local fields = arguments.fields(flat)
  local relations, op = site.settings.relations, (fields.op or ''):lower()
  local type_name = site.settings.types[(fields.type or ''):lower()]
  if not (type_name and fields.id and fields.user) then
    return nil
  end
  local relation = relations[op .. ':' .. type_name]
  if relation then
    return relation, fields, 1
  end
  return op:sub(1, 2) == 'un' and relations[op:sub(3) .. ':' .. type_name], fields, 0
end

local function note(index, relation, subject, member, write)
  local key = relation.name .. ' ' .. subject
  index[key] = index[key] or {}
  index[key][member] = write
end

local function add(site, known, entry)
  local relation, fields, state = parse(site, entry[2])
  if relation then
    local write = { state = state, entry = entry[1] }
    note(known.by_target, relation, fields.id, fields.user, write)
    note(known.by_user, relation, fields.user, fields.id, write)
  end
  known.last, known.size = entry[1], known.size + 1
end

-- Reads to the end of the stream, or fails with STALE if that takes a further call.
local function read(site)
  if site.tail then
    return site.tail
  end
  local known = remembered[site.stream]
  if
    not known
    or known.epoch ~= site.epoch
    or known.size > SIZE_LIMIT
    or not entries.before(site.settled, known.last)
  then
    known = { epoch = site.epoch, last = site.settled, size = 0, by_target = {}, by_user = {} }
    remembered[site.stream] = known
  end
  local page = redis.call('XRANGE', site.stream, '(' .. known.last, '+', 'COUNT', READ_LIMIT)
  for _, entry in ipairs(page) do
    add(site, known, entry)
  end
  if #page == READ_LIMIT then
    error('STALE the backlog is too long', 0)
  end
  site.tail = known
  return known
end

local function state_of(site, write)
  return write and entries.before(site.settled, write.entry) and write.state or nil
end

-- Returns 1 or 0, or nil if the pair has no unsettled event.
function tail.state(site, relation, id, user)
  local writes = read(site).by_target[relation.name .. ' ' .. id]
  return state_of(site, writes and writes[user])
end

local function list_changes(site, writes)
  local changes = {}
  for member, write in pairs(writes or {}) do
    if state_of(site, write) then
      local since = entries.time_ms(write.entry)
      changes[#changes + 1] = { member = member, state = write.state, since = since }
    end
  end
  return changes
end

-- A set's unsettled changes, as lua/sets.lua takes them.
function tail.changes(site, view, subject)
  return list_changes(site, read(site)[view.kind][view.relation.name .. ' ' .. subject])
end

-- The same for a target's users, whichever views its relation has.
function tail.changes_of_target(site, relation, id)
  return list_changes(site, read(site).by_target[relation.name .. ' ' .. id])
end

function tail.has_target(site, relation, id)
  return #tail.changes_of_target(site, relation, id) > 0
end

-- Spares the next call the entries that this one has appended, up to `last`.
function tail.skip_to(site, last)
  if site.tail then
    site.tail.last = last
  end
end

return tail
