-- Captchas, which are stored only in Redis. Each can be checked once, in any letter case.
local arguments = require('model.arguments')

local captchas = {}

local OWNER = { length = 64, separators = '' }
local TEXT_LIMIT = 64 -- bytes

local function key_of(deployment, owner)
  return deployment.stream .. ':captcha:' .. owner
end

-- Fails unless the config has captchas.
local function lifetime(deployment)
  return deployment.settings.captcha_ttl_ms
    or arguments.invalid('captchas', 'are off: add the setting `captchas` to the config')
end

-- likesync_captcha_store: owner text -> 1
function captchas.store(deployment, _, args)
  local ttl_ms = lifetime(deployment)
  arguments.count(args, 2, 2, 'owner text')
  local owner, text = arguments.id('owner', OWNER, args[1]), arguments.unquote(args[2])
  if text == '' or #text > TEXT_LIMIT then
    arguments.invalid('text', 'must have 1 to ' .. TEXT_LIMIT .. ' bytes')
  end
  redis.call('SET', key_of(deployment, owner), text:lower(), 'PX', ttl_ms)
  return 1
end

-- likesync_captcha_check: owner answer -> 1 if it is right, else 0
function captchas.check(deployment, _, args)
  lifetime(deployment)
  arguments.count(args, 2, 2, 'owner answer')
  local owner = arguments.id_or_nil(OWNER, args[1])
  local text = owner and redis.call('GETDEL', key_of(deployment, owner))
  return text == arguments.unquote(args[2]):lower() and 1 or 0
end

return captchas
