-- Decodes a stream entry by the same rules as model/event.c, so that the functions ignore an entry
-- that the daemon will make a dead letter. tests/stream/test_event_decoding.py compares the two.
--
-- One rule is looser here. The settings do not have the range of a relation's time column, so an
-- add may have any time that the widest column, DATETIME, takes.
local arguments = require('model.arguments')

local event = {}

local SIZE_LIMIT = 4096 -- LIKESYNC_EVENT_MAX

-- Times in epoch ms are spelled like integer ids. The time of an undo is not stored.
local ADD_TIME, UNDO_TIME = { max = '253402300799999' }, { max = '18446744073709551615' }

local KNOWN_FIELDS = {
  op = true, type = true, id = true, user = true, at = true, likesync_verb = true,
  likesync_least = true, likesync_imported = true, likesync_repeat = true, likesync_retried = true,
  likesync_origin = true, likesync_progress = true,
}

-- Takes an entry's names and values. Returns the known fields without their quotes, and `op` in
-- lower case. Returns nil if the entry is too long, repeats a known field, or lacks op, type or id.
function event.fields(flat)
  local fields, size = {}, 0
  for i = 1, #flat, 2 do
    local name = arguments.unquote(flat[i])
    if fields[name] then
      return nil
    end
    fields[name] = KNOWN_FIELDS[name] and arguments.unquote(flat[i + 1])
    size = size + #flat[i] + #flat[i + 1]
  end
  if size <= SIZE_LIMIT and fields.op and fields.type and fields.id then
    fields.op = fields.op:lower()
    return fields
  end
end

-- Returns the relation, id, user and new state (1 or 0), or nil unless the entry is a valid add or
-- undo.
function event.decode(settings, flat)
  local fields = event.fields(flat)
  local type_name = fields and fields.user and settings.types[fields.type:lower()]
  if not type_name then
    return nil
  end
  local name = fields.op .. ':' .. type_name
  local state = settings.relations[name] and 1 or 0
  local relation = settings.relations[state == 1 and name or name:match('^un(.*)')]
  if
    not relation
    or arguments.id_problem(relation.id, fields.id)
    or arguments.id_problem(relation.user, fields.user)
    or fields.at and arguments.id_problem(state == 1 and ADD_TIME or UNDO_TIME, fields.at)
  then
    return nil
  end
  return relation, fields.id, fields.user, state
end

return event
