-- Captchas, which live in Redis alone.
local arguments = require('model.arguments')
local keys = require('stream.keys')

local captchas = {}

local OWNER = { length = 64, separators = '' }
local TEXT_LIMIT = 64 -- bytes

local function lifetime(site)
  return site.settings.captcha_ttl_ms
    or arguments.invalid('captchas', 'are off: add the setting `captchas` to the config')
end

-- owner text -> 1
function captchas.store(site, _, args)
  local ttl_ms = lifetime(site)
  arguments.count(args, 2, 2, 'owner text')
  local owner, text = arguments.id('owner', OWNER, args[1]), arguments.unquote(args[2])
  if text == '' or #text > TEXT_LIMIT then
    arguments.invalid('text', 'must have 1 to ' .. TEXT_LIMIT .. ' bytes')
  end
  redis.call('SET', keys.captcha(site, owner), text:lower(), 'PX', ttl_ms)
  return 1
end

-- owner answer -> 1 or 0
function captchas.check(site, _, args)
  lifetime(site)
  arguments.count(args, 2, 2, 'owner answer')
  local owner = arguments.id_or_nil(OWNER, args[1])
  local text = owner and redis.call('GETDEL', keys.captcha(site, owner))
  return text == arguments.unquote(args[2]):lower() and 1 or 0
end

return captchas
