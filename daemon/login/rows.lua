-- Cached rows. A column's field holds "=" and its value, or "null", or "long" if it is left out.
local arguments = require('model.arguments')
local caches = require('login.cache')

local rows = {}

local function open(site, name)
  local cache = caches.open(site, 'row:' .. arguments.unquote(name):lower())
  return cache or arguments.invalid('name', 'is not in the setting `rows`: add it to the config')
end

local function reply_of(settings, id, values)
  local columns, reply = settings.columns, {}
  for i, value in ipairs(values) do
    if value ~= 'long' then
      reply[#reply + 1] = columns[i]
      reply[#reply + 1] = value ~= 'null' and value:sub(2)
    end
  end
  -- An empty reply would say that there is no such row.
  return #reply == 0 and values ~= caches.ABSENT and { settings.source[2], id } or reply
end

-- name id... -> for each id: nil, or [] if there is no such row, or [column, value...]
function rows.read(site, _, args)
  local most = site.settings.page_max
  arguments.count(args, 1, 1 + most, 'name id... (at most %d ids)', most)
  local cache = open(site, args[1])
  local columns, replies, unknown = cache.settings.columns, {}, {}
  for i, id in ipairs(arguments.ids(cache.settings.id, args, 2)) do
    local values = caches.read(cache, id, columns)
    replies[i] = values and reply_of(cache.settings, id, values) or false
    if not values then
      unknown[#unknown + 1] = id
    end
  end
  if #unknown > 0 then
    caches.ask(cache, unknown)
  end
  return replies
end

-- name id -> 1
function rows.invalidate(site, _, args)
  arguments.count(args, 2, 2, 'name id')
  local cache = open(site, args[1])
  caches.drop(cache, arguments.id('id', cache.settings.id, args[2]))
  return 1
end

-- `values` has one for each column, or none if there is no such row.
function rows.put(cache, id, values)
  local fields = {}
  for i, value in ipairs(values) do
    fields[2 * i - 1], fields[2 * i] = cache.settings.columns[i], value
  end
  caches.put(cache, id, #fields > 0 and fields or caches.ABSENT)
end

-- A forgotten id leaves the cache that is named after its type. Nothing finds a user's tickets, so
-- a forgotten user has them all read again.
function rows.forget(site, type_name, id)
  local cache = caches.open(site, 'row:' .. type_name)
  if cache then
    caches.drop(cache, id)
  end
  if type_name == site.settings.user_type then
    caches.void_all(site.stream)
  end
end

return rows
