-- The table of the functions that applications call, for both api/library.lua and api/script.lua.
-- A row names the module's function that runs, with the deployment, the verb and the arguments.
-- Redis refuses a function that `grows` while it is out of memory.
local deployments = require('stream.deployment')

local functions = {}

local ANY = true -- in place of a verb: the caller passes one as the first argument

functions.public = {
  { name = 'like', module = 'api.writes', run = 'add', verb = 'like', grows = true },
  { name = 'unlike', module = 'api.writes', run = 'remove', verb = 'like', grows = true },
  { name = 'toggle', module = 'api.writes', run = 'flip', verb = 'like', grows = true },
  { name = 'likes', module = 'api.reads', run = 'states', verb = 'like' },
  { name = 'received', module = 'api.reads', run = 'received', verb = 'like' },

  { name = 'follow', module = 'api.writes', run = 'add', verb = 'follow', grows = true },
  { name = 'unfollow', module = 'api.writes', run = 'remove', verb = 'follow', grows = true },
  { name = 'follows', module = 'api.reads', run = 'states', verb = 'follow' },
  { name = 'followers', module = 'api.reads', run = 'users', verb = 'follow' },
  { name = 'followees', module = 'api.reads', run = 'targets', verb = 'follow' },

  { name = 'add', module = 'api.writes', run = 'add', verb = ANY, grows = true },
  { name = 'remove', module = 'api.writes', run = 'remove', verb = ANY, grows = true },
  { name = 'flip', module = 'api.writes', run = 'flip', verb = ANY, grows = true },
  { name = 'states', module = 'api.reads', run = 'states', verb = ANY },
  { name = 'users', module = 'api.reads', run = 'users', verb = ANY },
  { name = 'targets', module = 'api.reads', run = 'targets', verb = ANY },

  { name = 'rows', module = 'login.rows', run = 'read' },
  { name = 'invalidate', module = 'login.rows', run = 'invalidate' },
  { name = 'ticket_issue', module = 'login.tickets', run = 'issue', grows = true },
  { name = 'ticket_lookup', module = 'login.tickets', run = 'lookup' },
  { name = 'ticket_logout', module = 'login.tickets', run = 'logout' },
  { name = 'captcha_store', module = 'login.captchas', run = 'store', grows = true },
  { name = 'captcha_check', module = 'login.captchas', run = 'check' },
}

-- Returns a row as a function of the stream and the arguments.
function functions.bind(row)
  local run, verb = require(row.module)[row.run], row.verb
  return function(stream, args)
    if verb == ANY then
      return run(deployments.open(stream), table.remove(args, 1), args)
    end
    return run(deployments.open(stream), verb, args)
  end
end

-- Runs such a function with a call's keys and arguments, and turns an error into a reply.
function functions.call(run, keys, args)
  if #keys ~= 1 then
    return redis.error_reply('INVALID keys: declare the stream as the one key')
  end
  local ok, result = pcall(run, keys[1], args)
  if ok then
    return result
  end
  return redis.error_reply(type(result) == 'table' and result.err or result)
end

return functions
