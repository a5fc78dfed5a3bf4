-- Appends the entry that continues a large prune or forget. continuation.c says when it may.
local arguments = require('model.arguments')
local entries = require('stream.entries')
local event = require('model.event')

local continuation = {}

local READ_LIMIT = 500 -- entries in one call

-- Returns the user of an entry that issues a ticket.
local function ticket_user(flat)
  local fields = {}
  for i = 1, #flat, 2 do
    fields[arguments.unquote(flat[i])] = arguments.unquote(flat[i + 1])
  end
  return fields.ticket and fields.user
end

-- Whether the entry adds a row that a forget of this id removes. MySQL may ignore an id's capitals.
local function adds_row(settings, flat, type_name, id)
  local relation, target, user, state = event.decode(settings, flat)
  if state == 0 then
    return false
  elseif relation and relation.type == type_name and target:lower() == id then
    return true
  end
  user = type_name == settings.user_type and (user or ticket_user(flat))
  return user and user:lower() == id
end

-- likesync__continue_removal: forget|prune type id verb origin progress after -> [outcome, entry]
-- Looks at one page of the entries that follow the entry `after`. The outcomes are:
--   "add"       `entry` adds a row with the forgotten id
--   "more"      no entry up to `entry` does, and a further call must look at the rest
--   "appended"  no entry does, and `entry` continues the command
function continuation.append(deployment, args)
  local op, type_name, id, verb, origin, progress, after = unpack(args)
  if op == 'forget' then
    local page = redis.call('XRANGE', deployment.stream, '(' .. after, '+', 'COUNT', READ_LIMIT)
    for _, entry in ipairs(page) do
      if adds_row(deployment.settings, entry[2], type_name, id:lower()) then
        return { 'add', entry[1] }
      end
    end
    if #page == READ_LIMIT then
      return { 'more', page[#page][1] }
    end
  end
  local entry = entries.append_admin_command(deployment, op, type_name, id, verb,
    'likesync_origin', origin, 'likesync_progress', progress)
  redis.call('HSET', deployment.state, 'continuation', entry)
  return { 'appended', entry }
end

return continuation
