-- Stops the leader's use of MySQL, for a pause or because MySQL was restored, and starts it again.
--
-- A resume leaves a `redo` mark. The next leader stores the retained events again, and only then
-- takes the mark away. While either is there, no settle and no fill gets through.
local entries = require('stream.entries')
local keys = require('stream.keys')
local resync = require('fill.resync')
local sites = require('stream.deployment')

local halt = {}

-- Later than each of the times that are given.
local function now_after(...)
  local time = sites.now_ms({})
  for _, earlier in ipairs({ ... }) do
    time = math.max(time, (tonumber(earlier) or 0) + 1)
  end
  return string.format('%d', time)
end

-- reason: "paused" or "restored"
function halt.begin(stream, args)
  local state = keys.state(stream)
  local at = now_after(redis.call('HGET', state, 'resumed_at'))
  redis.call('HSET', state, 'halt', args[1], 'halted_at', at)
end

-- reason at epoch position -> the same four, or nothing unless the stream is halted.
-- A daemon passes the last answer that it got, and so puts back a halt that Redis has lost.
function halt.recall(stream, args)
  local state = keys.state(stream)
  local reason, resumed_at = unpack(redis.call('HMGET', state, 'halt', 'resumed_at'))
  if not reason and tonumber(args[2]) > (tonumber(resumed_at) or 0) then
    redis.call('HSET', state, 'halt', args[1], 'halted_at', args[2])
    redis.call('HSET', state, 'previous_epoch', args[3], 'previous_position', args[4])
    return args
  elseif not reason then
    return {}
  elseif redis.call('HEXISTS', state, 'epoch') == 1 then
    return redis.call('HMGET', state, 'halt', 'halted_at', 'epoch', 'settling')
  end
  return redis.call('HMGET', state, 'halt', 'halted_at', 'previous_epoch', 'previous_position')
end

-- undone_to rehold: what a resume or a replay leaves behind.
--
-- The forgets up to that entry are never repeated. After a gap, the application's own keys may have
-- what MySQL has lost, so the leader is to hold them until an import.
function halt.note_recovery(stream, args)
  local state = keys.state(stream)
  if entries.before(redis.call('HGET', state, 'undone_to') or entries.START, args[1]) then
    redis.call('HSET', state, 'undone_to', args[1])
  end
  if args[2] == '1' then
    redis.call('HSET', state, 'rehold', 1)
  end
end

-- database after undone_to rehold
function halt.resume(stream, args)
  local state = keys.state(stream)
  local at = now_after(unpack(redis.call('HMGET', state, 'halted_at', 'resumed_at')))
  redis.call('HSET', state, 'resumed_at', at, 'redo', at)
  -- A redo that was cut short has moved the checkpoint, which no longer shows the dump's age.
  local unfinished = redis.call('HGET', state, 'redo_after')
  local after = unfinished and entries.before(unfinished, args[2]) and unfinished or args[2]
  redis.call('HSET', state, 'database', args[1], 'redo_after', after)
  redis.call('HDEL', state, 'halt')
  halt.note_recovery(stream, { args[3], args[4] })
end

-- term mark
function halt.finish_redo(stream, args)
  local site = sites.open(stream)
  local term, mark = unpack(redis.call('HMGET', site.state, 'term', 'redo'))
  if term ~= args[1] or mark ~= args[2] then
    error('DEPOSED term ' .. args[1] .. ' has ended in Redis', 0)
  end
  resync.ask(site, { resync.ALL })
  redis.call('HDEL', site.state, 'redo', 'redo_after')
end

return halt
