-- Appends the events of dead letters again, for `likesync dead retry`.
--
-- A retried like must not undo a later unlike. The caller has read the stream up to some entry and
-- found no such event. What has come since is checked here, in the same call as the append.
local entries = require('stream.entries')
local event = require('model.event')

local dead_letters = {}

local READ_LIMIT = 1000 -- entries

-- Errs on the safe side: any forget counts, and the same id and user in any relation.
local function may_overrule(flat, retried)
  local fields = event.fields(flat)
  return fields and (fields.op == 'forget' or retried[fields.id .. ' ' .. (fields.user or '')])
end

-- likesync__retry: the last entry that was read, then for each event: op type id user at
-- -> the new entry of each. Fails with STALE if the caller must read on first.
function dead_letters.retry(deployment, args)
  local stream, read_to, retried, appended = deployment.stream, args[1], {}, {}
  for i = 2, #args, 5 do
    retried[args[i + 2] .. ' ' .. args[i + 3]] = true
  end
  local page = redis.call('XRANGE', stream, '(' .. read_to, '+', 'COUNT', READ_LIMIT)
  local stale = #page == READ_LIMIT or not entries.get(stream, read_to)
  for _, entry in ipairs(page) do
    stale = stale or may_overrule(entry[2], retried)
  end
  if stale then
    error('STALE the stream has entries that the caller has not read', 0)
  end
  for i = 2, #args, 5 do
    local op, type_name, id, user, at = unpack(args, i, i + 4)
    appended[#appended + 1] =
      entries.append_event(stream, op, type_name, id, user, 'at', at, 'likesync_retried', '1')
  end
  return appended
end

return dead_letters
