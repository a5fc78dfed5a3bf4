-- Stream entries and their ids.
local entries = {}

entries.START = '0-0'

function entries.before(a, b)
  local a_ms, a_seq = a:match('^(%d+)-(%d+)$')
  local b_ms, b_seq = b:match('^(%d+)-(%d+)$')
  if a_ms == b_ms then
    return tonumber(a_seq) < tonumber(b_seq)
  end
  return #a_ms < #b_ms or (#a_ms == #b_ms and a_ms < b_ms)
end

function entries.time_ms(id)
  return id:match('^%d+')
end

function entries.exists(stream, id)
  return redis.call('XRANGE', stream, id, id)[1] ~= nil
end

-- The event that a function appends.
function entries.fields(relation, id, user, state)
  local op = state == 1 and relation.verb or 'un' .. relation.verb
  return { 'op', op, 'type', relation.type, 'id', id, 'user', user }
end

-- XINFO STREAM as a table. A missing stream reads as an empty one.
function entries.info(stream)
  local info = { length = 0, ['entries-added'] = 0, ['max-deleted-entry-id'] = entries.START }
  if redis.call('EXISTS', stream) == 1 then
    local flat = redis.call('XINFO', 'STREAM', stream)
    for i = 1, #flat, 2 do
      info[flat[i]] = flat[i + 1]
    end
  end
  return info
end

-- How many of the entries ever added are gone.
function entries.removed(info)
  return info['entries-added'] - info.length
end

return entries
