-- Keeps the login caches from answering with old data after Redis has restarted or failed over.
--
-- Redis may then be back at a time before a logout or an invalidation, and nothing in its data
-- shows that. The daemon notices at its next election, which is too late for a ticket. But the
-- library's own variables are neither saved nor replicated, so its first call on a server can tell.
-- An upgrade resets them too, so api/install.c leaves a note before it replaces the library.
-- The EVAL script keeps no variables between calls, and relies on the daemon or on a function.
local deployments = require('stream.deployment')
local entries = require('stream.entries')

local restarts = {}

-- By stream, the state's `run_id` at the last call. If that has changed, another server has been
-- the primary in between. Only a library that is being loaded has register_function.
local run_ids = redis.register_function and {}

-- Invalidates the cached rows and tickets, and casts doubt on the issues that are in the overlay.
function restarts.distrust(deployment)
  deployments.invalidate_login_caches(deployment.stream)
  redis.call('HSET', deployment.state, 'distrusted_at', deployments.now_ms(deployment))
end

-- Whether the library has just been replaced, on the server that the last leader saw.
local function is_upgrade(deployment, run_id)
  local key = deployment.stream .. ':upgrading'
  local noted = redis.call('GET', key)
  redis.call('DEL', key)
  return noted and noted == run_id
end

-- Returns the generation of the login caches (login/cache.lua), which is new after a restart.
function restarts.generation(deployment)
  local generation, run_id = unpack(redis.call('HMGET', deployment.state, 'generation', 'run_id'))
  if run_ids then
    local before = run_ids[deployment.stream]
    if (before == nil and not is_upgrade(deployment, run_id)) or (before and before ~= run_id) then
      restarts.distrust(deployment)
      generation = redis.call('HGET', deployment.state, 'generation')
    end
    run_ids[deployment.stream] = run_id
  end
  return generation or ''
end

-- Whether Redis may have lost what followed this entry, such as the logout after an issue.
function restarts.is_older(deployment, entry)
  local distrusted_at = redis.call('HGET', deployment.state, 'distrusted_at')
  return distrusted_at and entries.before(entry, distrusted_at .. '-0')
end

return restarts
