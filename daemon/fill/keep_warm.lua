-- Finds the kept keys that need a fill although no caller asked for one.
local keys = require('stream.keys')
local queues = require('views.queues')
local recent = require('views.recent')
local sets = require('views.set')

local upkeep = {}

local SCAN_COUNT = 250

-- view subject...: Redis has said that these expired. Asks for those that are kept.
function upkeep.expired(site, args)
  local view = site.settings.views[args[1]]
  for i = 2, recent.keeping(site) and #args or 0 do
    if recent.has(site, view, args[i]) then
      queues.ask(site, view, args[i])
    end
  end
end

local function life_ms(site, view, subject)
  local key = keys.view(view, subject)
  if view.kind == 'by_target' or view.kind == 'by_user' then
    local size = sets.size(site, view, subject)
    if not size then
      return 0
    end
    key = size > 0 and key or keys.marker(site, key)
  end
  local ttl_ms = redis.call('PTTL', key)
  return ttl_ms == -1 and math.huge or ttl_ms
end

-- view margin_ms cursor -> [next cursor, how many keys the view keeps]
-- One step through the recently named keys. Queues those that will not outlive the margin.
function upkeep.sweep(site, args)
  local view, margin_ms = site.settings.views[args[1]], tonumber(args[2])
  local key = keys.recent(site, view)
  local page = redis.call('HSCAN', key, args[3], 'COUNT', SCAN_COUNT)
  local fields, old, due = page[2], {}, {}
  for i = 1, #fields, 2 do
    local subject, remaining_ms = fields[i], recent.remaining_ms(site, fields[i + 1])
    if site.keep_ms == 0 or remaining_ms <= 0 or view.owned then
      old[#old + 1] = subject
    elseif not site.full and life_ms(site, view, subject) < math.min(margin_ms, remaining_ms) then
      due[#due + 1] = subject
    end
  end
  recent.forget(site, view, old)
  queues.add(site, 'soon', view, due)
  return { page[1], redis.call('HLEN', key) }
end

return upkeep
