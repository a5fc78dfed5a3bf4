-- The entry point of what `likesync script` prints, for clients that have EVAL and no FCALL.
-- KEYS: the stream. ARGV: a function's name, and then its arguments. FORMAT comes from the program.
local api = require('api.functions')
local arguments = require('model.arguments')
local keys = require('stream.keys')

local function find(argument)
  local name = arguments.unquote(argument or ''):gsub('^likesync_', '')
  for _, entry in ipairs(api.functions) do
    if entry.name == name then
      return entry
    end
  end
  arguments.invalid('function', 'is unknown: the first argument must name one, such as like')
end

-- Flags would hold for the whole script, so it has none. Then a full Redis judges a script by its
-- first write command alone, even one that changes nothing: it refuses a SET, and after a DEL it
-- allows everything. So these do what a function's flags do.
local function declare_growth(stream, grows)
  local absent = stream .. ':never-set'
  local reply = grows and redis.pcall('SET', absent, '', 'XX') or redis.pcall('DEL', absent)
  if type(reply) == 'table' and reply.err then
    error(reply.err, 0)
  end
end

-- A daemon brings the functions up to date, but cannot reach an application's copy of this.
local function check_format(stream)
  if tonumber(redis.call('HGET', keys.state(stream), 'format') or 0) > FORMAT then
    error('ERR this script is too old: print it again with `likesync script`', 0)
  end
end

return api.answer(function(stream, args)
  local entry = find(table.remove(args, 1))
  declare_growth(stream, entry.grows)
  check_format(stream)
  return api.bind(entry)(stream, args)
end, KEYS, ARGV)
