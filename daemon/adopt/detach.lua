-- Ends the use of a stream, for `likesync detach`.
local deployments = require('stream.deployment')
local entries = require('stream.entries')

local detach = {}

-- likesync__detach: -> nil
-- Removes the stream and its state, unless it has an entry that is not stored. All that stays is
-- the state's field `detached`, with the last term.
function detach.remove_stream(stream)
  local state, last = deployments.state_key(stream), entries.info(stream)['last-entry']
  if last and last[1] ~= redis.call('HGET', state, 'settled') then
    error('STALE events are still being appended to ' .. stream, 0)
  end
  local term = redis.call('HGET', state, 'term')
  redis.call('UNLINK', stream, state, stream .. ':checked')
  redis.call('HSET', state, 'detached', term or 0)
end

return detach
