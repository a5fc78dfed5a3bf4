-- Indexes the stream's unsettled events by target and by user.
--
-- The overlay has only the writes that came through a function. An application that writes its own
-- keys appends events with XADD, so a fill of its keys, and an import, look here instead.
-- The index stays in the library's memory, so that each entry is decoded about once.
local entries = require('stream.entries')
local event = require('model.event')

local unsettled = {}

local READ_LIMIT = 1000 -- entries in one call
local SIZE_LIMIT = 50000 -- entries, after which the index is built again without the settled ones

local indexes = {} -- by stream

local function add(side, relation, key_id, member, write)
  local name = relation.name .. ' ' .. key_id
  side[name] = side[name] or {}
  side[name][member] = write
end

local function add_forget(index, settings, entry)
  local fields = event.fields(entry[2])
  local type_name = fields and fields.op == 'forget' and settings.types[fields.type:lower()]
  if type_name then
    index.forgets[type_name .. ' ' .. fields.id] = entry[1]
  end
end

-- Reads to the end of the stream, or fails with STALE if that takes a further call.
local function read_index(deployment)
  if deployment.unsettled then
    return deployment.unsettled
  end
  local stream, epoch, settled = deployment.stream, deployment.epoch, deployment.settled
  local index = indexes[stream]
  local usable = index and index.epoch == epoch and index.size <= SIZE_LIMIT
  if not (usable and entries.before(settled, index.last)) then
    index = { epoch = epoch, last = settled, size = 0, by_target = {}, by_user = {} }
    index.forgets = {}
    indexes[stream] = index
  end
  local page = redis.call('XRANGE', stream, '(' .. index.last, '+', 'COUNT', READ_LIMIT)
  for _, entry in ipairs(page) do
    local relation, id, user, state = event.decode(deployment.settings, entry[2])
    if relation then
      local write = { state = state, entry = entry[1] }
      add(index.by_target, relation, id, user, write)
      add(index.by_user, relation, user, id, write)
    else
      add_forget(index, deployment.settings, entry)
    end
    index.last, index.size = entry[1], index.size + 1
  end
  if #page == READ_LIMIT then
    error('STALE the backlog is too long', 0)
  end
  deployment.unsettled = index
  return index
end

local function writes_of(deployment, relation, side, key_id)
  return read_index(deployment)[side][relation.name .. ' ' .. key_id] or {}
end

-- Returns the state after the pair's last unsettled event: 1 or 0, or nil if it has none.
function unsettled.state(deployment, relation, id, user)
  local write = writes_of(deployment, relation, 'by_target', id)[user]
  return write and entries.before(deployment.settled, write.entry) and write.state or nil
end

-- Returns the unsettled changes, as views/set.lua takes them, to a target's users if `side` is
-- "by_target", or to a user's targets if it is "by_user".
function unsettled.changes(deployment, relation, side, key_id)
  local changes = {}
  for member, write in pairs(writes_of(deployment, relation, side, key_id)) do
    if entries.before(deployment.settled, write.entry) then
      local since = entries.time_ms(write.entry)
      changes[#changes + 1] = { member = member, state = write.state, since = since }
    end
  end
  return changes
end

function unsettled.has_forget(deployment, type_name, id)
  local entry = read_index(deployment).forgets[type_name .. ' ' .. id]
  return entry and entries.before(deployment.settled, entry)
end

-- Spares the next call from reading the entries that this one has appended, up to `last`.
function unsettled.skip_to(deployment, last)
  if deployment.unsettled then
    deployment.unsettled.last = last
  end
end

return unsettled
