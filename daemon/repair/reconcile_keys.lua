-- Shows `likesync reconcile` what the keys have, for a comparison with MySQL. Where a write is not
-- settled yet, or nothing is cached, there is nothing to compare, and the answer is nil.
local deployments = require('stream.deployment')
local overlay = require('views.overlay')
local views = require('views.views')

local reconcile_keys = {}

-- likesync__inspect_pairs: view, then for each pair: id user
-- -> for each, "" if it is not active, else its score or "0"
function reconcile_keys.inspect_pairs(deployment, args)
  local view, reply = views.all(deployment)[args[1]], {}
  for i = 2, #args, 2 do
    reply[i / 2] = not overlay.pending_state(deployment, view, args[i], args[i + 1])
      and view:inspect_pair(deployment, args[i], args[i + 1])
  end
  return reply
end

-- likesync__inspect_numbers: view key_id...
-- -> [the stream's last entry, [each number or set's size, or "?" for a key of another type]]
function reconcile_keys.inspect_numbers(deployment, args)
  local view, numbers = views.all(deployment)[args[1]], {}
  for i = 2, #args do
    numbers[i - 1] = view:inspect_number(deployment, args[i])
  end
  local last = redis.call('XREVRANGE', deployment.stream, '+', '-', 'COUNT', 1)[1]
  return { last and last[1] or deployment.settled, numbers }
end

-- likesync__inspect_existence: view key_id... -> for each, 1 if its key exists, else 0
function reconcile_keys.inspect_existence(deployment, args)
  local view, reply = views.all(deployment)[args[1]], {}
  for i = 2, #args do
    reply[i - 1] = redis.call('EXISTS', view:key(args[i]))
  end
  return reply
end

-- likesync__note_reconcile: how many differences the reconcile has left, and optionally by how much
-- it has lowered counters -> nil
function reconcile_keys.note_result(deployment, args)
  local now_ms = deployments.now_ms(deployment)
  redis.call('HSET', deployment.state, 'reconciled_at', now_ms, 'reconcile_left', args[1])
  redis.call('HINCRBY', deployment.state, 'reconcile_lowered', args[2] or 0)
end

return reconcile_keys
