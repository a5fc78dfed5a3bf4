-- The entry point of what `likesync script` prints, for clients that have EVAL and no FCALL.
-- KEYS: the stream. ARGV: a function's name, and then its arguments. FORMAT comes from the program.
local arguments = require('model.arguments')
local deployments = require('stream.deployment')
local functions = require('api.functions')

local function find_row(argument)
  local name = arguments.unquote(argument or ''):gsub('^likesync_', '')
  for _, row in ipairs(functions.public) do
    if row.name == name then
      return row
    end
  end
  arguments.invalid('function', 'is unknown: the first argument must name one, such as like')
end

-- Does what the flag allow-oom does for a function. A script's flags would apply to all of its
-- calls, so it has none. A Redis that is out of memory then decides by the script's first write
-- command alone, even one that changes nothing: it refuses a SET, and allows anything after a DEL.
local function declare_growth(stream, grows)
  local absent = stream .. ':never-set'
  local reply = grows and redis.pcall('SET', absent, '', 'XX') or redis.pcall('DEL', absent)
  if type(reply) == 'table' and reply.err then
    error(reply.err, 0)
  end
end

-- A daemon brings the functions up to date, but not an application's copy of this script.
local function check_format(stream)
  if tonumber(redis.call('HGET', deployments.state_key(stream), 'format') or 0) > FORMAT then
    error('ERR this script is too old: print it again with `likesync script`', 0)
  end
end

return functions.call(function(stream, args)
  local row = find_row(table.remove(args, 1))
  declare_growth(stream, row.grows)
  check_format(stream)
  return functions.bind(row)(stream, args)
end, KEYS, ARGV)
