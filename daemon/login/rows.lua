-- Rows of the application's tables, such as users, cached by their id: see login/cache.lua.
-- A column's field has "=" and the value, or "null", or "long" if the value is too long to cache.
local arguments = require('model.arguments')
local cache = require('login.cache')
local deployments = require('stream.deployment')

local rows = {}

local function open(deployment, name)
  return cache.open(deployment, 'row:' .. arguments.unquote(name):lower())
    or arguments.invalid('name', 'is not in the setting `rows`: add it to the config')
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
  return #reply == 0 and values ~= cache.ABSENT and { settings.source[2], id } or reply
end

-- likesync_rows: name id...
-- -> for each id: nil if it is not cached, [] if there is no such row, or [column, value...]
function rows.read(deployment, _, args)
  local most = deployment.settings.page_max
  arguments.count(args, 1, 1 + most, 'name id... (at most %d ids)', most)
  local row_cache = open(deployment, args[1])
  local columns, replies, unknown = row_cache.settings.columns, {}, {}
  for i, id in ipairs(arguments.ids(row_cache.settings.id, args, 2)) do
    local values = cache.read(row_cache, id, columns)
    replies[i] = values and reply_of(row_cache.settings, id, values) or false
    if not values then
      unknown[#unknown + 1] = id
    end
  end
  if #unknown > 0 then
    cache.request(row_cache, unknown)
  end
  return replies
end

-- likesync_invalidate: name id -> 1
function rows.invalidate(deployment, _, args)
  arguments.count(args, 2, 2, 'name id')
  local row_cache = open(deployment, args[1])
  cache.drop(row_cache, arguments.id('id', row_cache.settings.id, args[2]))
  return 1
end

-- `values` has one for each column, or none if there is no such row.
function rows.put(row_cache, id, values)
  local fields = {}
  for i, value in ipairs(values) do
    fields[2 * i - 1], fields[2 * i] = row_cache.settings.columns[i], value
  end
  cache.put(row_cache, id, #fields > 0 and fields or cache.ABSENT)
end

-- Drops a forgotten id from the cache that is named after its type. Tickets cannot be found by
-- their user, so forgetting a user invalidates all login caches.
function rows.forget(deployment, type_name, id)
  local row_cache = cache.open(deployment, 'row:' .. type_name)
  if row_cache then
    cache.drop(row_cache, id)
  end
  if type_name == deployment.settings.user_type then
    deployments.invalidate_login_caches(deployment.stream)
  end
end

return rows
