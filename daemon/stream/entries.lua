-- Stream entries and their ids.
local entries = {}

entries.START = '0-0'

local DASH = 45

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

-- Returns a test of whether an id is `last` or before it, which is quick for most that are.
function entries.up_to(last)
  local ms = entries.time_ms(last)
  return function(id)
    return id < ms and id:byte(#ms + 1) == DASH or not entries.before(last, id)
  end
end

function entries.exists(stream, id)
  return redis.call('XRANGE', stream, id, id)[1] ~= nil
end

-- The last entry that is not after `bound`, if any. Redis walks through the whole stream to answer
-- an XREVRANGE that ends before it, so that case is ruled out first.
function entries.last_within(stream, bound)
  local any = redis.call('XRANGE', stream, '-', bound, 'COUNT', 1)[1]
  return any and redis.call('XREVRANGE', stream, bound, '-', 'COUNT', 1)[1][1]
end

function entries.op(relation, state)
  return state == 1 and relation.verb or 'un' .. relation.verb
end

-- What the event that a function appends begins with.
function entries.fields(relation, id, user, state)
  return { 'op', entries.op(relation, state), 'type', relation.type, 'id', id, 'user', user }
end

-- XINFO STREAM as a table. A missing stream reads as an empty one.
function entries.info(stream)
  local info = {
    length = 0, groups = 0, ['entries-added'] = 0, ['max-deleted-entry-id'] = entries.START,
  }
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
