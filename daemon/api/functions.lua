-- The functions that applications call. Each runs a module's function with the site, the verb and
-- the arguments. Redis refuses one that `grows` while it is full.
--
-- While a library loads, Redis offers `redis.register_function` and nothing else, not even ipairs.
local sites = require('stream.deployment')

local api = {}

local FIRST_ARGUMENT = true -- in place of a verb: the caller names it

api.functions = {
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

  { name = 'add', module = 'api.writes', run = 'add', verb = FIRST_ARGUMENT, grows = true },
  { name = 'remove', module = 'api.writes', run = 'remove', verb = FIRST_ARGUMENT, grows = true },
  { name = 'flip', module = 'api.writes', run = 'flip', verb = FIRST_ARGUMENT, grows = true },
  { name = 'states', module = 'api.reads', run = 'states', verb = FIRST_ARGUMENT },
  { name = 'users', module = 'api.reads', run = 'users', verb = FIRST_ARGUMENT },
  { name = 'targets', module = 'api.reads', run = 'targets', verb = FIRST_ARGUMENT },

  { name = 'rows', module = 'login.rows', run = 'read' },
  { name = 'invalidate', module = 'login.rows', run = 'invalidate' },
  { name = 'ticket_issue', module = 'login.tickets', run = 'issue', grows = true },
  { name = 'ticket_lookup', module = 'login.tickets', run = 'lookup' },
  { name = 'ticket_logout', module = 'login.tickets', run = 'logout' },
  { name = 'captcha_store', module = 'login.captchas', run = 'store', grows = true },
  { name = 'captcha_check', module = 'login.captchas', run = 'check' },
}

-- Returns one of those as a function of the stream and the arguments.
function api.bind(entry)
  local run, verb = require(entry.module)[entry.run], entry.verb
  return function(stream, args)
    if verb == FIRST_ARGUMENT then
      return run(sites.open(stream), table.remove(args, 1), args)
    end
    return run(sites.open(stream), verb, args)
  end
end

-- Runs such a function for a call's declared keys, and turns an error into a reply.
function api.answer(run, declared, args)
  if #declared ~= 1 then
    return redis.error_reply('INVALID keys: declare the stream as the one key')
  end
  local ok, result = pcall(run, declared[1], args)
  if ok then
    return result
  end
  return redis.error_reply(type(result) == 'table' and result.err or result)
end

return api
