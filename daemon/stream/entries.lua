-- Compares the ids of stream entries, looks entries up, and appends events and admin commands.
local entries = {}

entries.START = '0-0' -- the position before any entry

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

-- Returns a function that tells whether an id comes after `last`. It is quicker than `before`, as
-- most ids have as many digits before their "-" (byte 45), and these differ.
function entries.follows(last)
  local last_ms = entries.time_ms(last)
  return function(id)
    local ms = id:byte(#last_ms + 1) == 45 and id:sub(1, #last_ms)
    if ms and ms ~= last_ms then
      return ms > last_ms
    end
    return entries.before(last, id)
  end
end

-- Returns the entry's names and values, or nil if the stream does not have it.
function entries.get(stream, id)
  local entry = redis.call('XRANGE', stream, id, id)[1]
  return entry and entry[2]
end

-- The id of the first entry that is not after `bound`, if any.
function entries.first_within(stream, bound)
  local entry = redis.call('XRANGE', stream, '-', bound, 'COUNT', 1)[1]
  return entry and entry[1]
end

-- The id of the last such entry. Redis walks through the whole stream to answer an XREVRANGE that
-- ends before the first entry, so that case is ruled out first.
function entries.last_within(stream, bound)
  return entries.first_within(stream, bound)
    and redis.call('XREVRANGE', stream, bound, '-', 'COUNT', 1)[1][1]
end

-- XINFO STREAM as a table, in which `removed` is how many of the entries ever added are gone.
-- A missing stream reads as an empty one.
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
  info.removed = info['entries-added'] - info.length
  return info
end

-- The two that append take further fields as names and values, and return the new entry's id.

function entries.append_event(stream, op, type_name, id, user, ...)
  return redis.call('XADD', stream, '*', 'op', op, 'type', type_name, 'id', id, 'user', user, ...)
end

-- An admin command (recount, prune or forget) asks the leader for a repair. It is not part of the
-- backlog, so the state's field `orders` counts the unsettled ones.
function entries.append_admin_command(deployment, op, type_name, id, verb, ...)
  local entry = redis.call('XADD', deployment.stream, '*', 'op', op, 'type', type_name, 'id', id,
    'likesync_verb', verb, ...)
  redis.call('HINCRBY', deployment.state, 'orders', 1)
  return entry
end

-- likesync__order: op type verb id... -> the last entry
-- Appends an admin command for each id.
function entries.append_admin_commands(deployment, args)
  local last
  for i = 4, #args do
    last = entries.append_admin_command(deployment, args[1], args[2], args[i], args[3])
  end
  return last
end

return entries
