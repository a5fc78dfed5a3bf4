-- Appends dead letters' events again. The caller has read the stream up to some entry, and found
-- nothing that they would undo. What has come since is checked here, in one step with the append.
local arguments = require('model.arguments')
local entries = require('stream.entries')

local retry = {}

local READ_LIMIT = 1000 -- entries

-- Errs on the safe side: any forget counts, and the same id and user in any relation.
local function may_concern(entry, named)
  local fields = arguments.fields(entry[2])
  return (fields.op or ''):lower() == 'forget'
    or named[(fields.id or '') .. ' ' .. (fields.user or '')]
end

-- read_to, then for each event: op type id user at -> the entry of each
function retry.append(site, args)
  local read_to, named, appended = args[1], {}, {}
  for i = 2, #args, 5 do
    named[args[i + 2] .. ' ' .. args[i + 3]] = true
  end
  local page = redis.call('XRANGE', site.stream, '(' .. read_to, '+', 'COUNT', READ_LIMIT)
  local unread = #page == READ_LIMIT or not entries.exists(site.stream, read_to)
  for _, entry in ipairs(page) do
    unread = unread or may_concern(entry, named)
  end
  if unread then
    error('STALE the stream has gone on', 0)
  end
  for i = 2, #args, 5 do
    local op, type_name, id, user, at = unpack(args, i, i + 4)
    appended[#appended + 1] = redis.call('XADD', site.stream, '*', 'op', op, 'type', type_name,
      'id', id, 'user', user, 'at', at, 'likesync_retried', '1')
  end
  return appended
end

return retry
