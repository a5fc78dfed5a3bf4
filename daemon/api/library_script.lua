-- The entry point of the library as one script for EVAL, which the program uses while Redis is too
-- full to load functions. KEYS: the stream. ARGV: a function's name, and then its arguments.
local callback = require('api.library')[table.remove(ARGV, 1)]
if not callback then
  return redis.error_reply('OOM Redis is past its maxmemory, and this call would add to it')
end
return callback(KEYS, ARGV)
