-- The kinds of view, and the operations through which all other code uses a view.
--
-- To add a kind, write a module with the operations that apply to it, and give it a row in KINDS.
-- A view is its settings (see the C that packs them as JSON), with the operations as methods and:
--   relation         the relation that it belongs to; `received` has none
--   awaiting_import  keys from before likesync may be the only copy of their data. They follow
--                    writes in place, and are never expired, replaced or removed.
--   app_managed      the application writes the keys, and only a repair changes them
--   kept_warm        the daemon refills keys that were used recently before they expire
--   of_users         its keys are named after a user, and are in that user's partition
--
-- A `key_id` says which key of a view is meant: an id, or "id user" for a flag. A `state` is 1 if a
-- pair is active, such as a user who likes a post, and 0 if not. A key's marker,
-- "<stream>:marker:<key>", records what the key cannot: each kind says what.
local overlay = require('views.overlay')
local queues = require('views.queues')

local views = {}

-- A relation's views are asked for a pair's state in this order.
local KINDS = {
  { name = 'flag', module = 'views.flag' },
  { name = 'count', module = 'views.count' },
  { name = 'by_target', module = 'views.set', capped = { module = 'views.capped' } },
  { name = 'by_user', module = 'views.set', capped = { module = 'views.capped' }, of_users = true },
  { name = 'user_count', module = 'views.user_count', of_users = true },
  { name = 'received', module = 'views.received', of_users = true },
}

local function nothing() end

-- Every operation, with what it does for a kind that does not define it. Each takes the view and,
-- unless marked with *, the deployment before the arguments that are listed.
local operations = {
  -- Reading
  read_states = nothing, -- ids user states: sets each states[i] that is not known yet, if it can
  read_counts = nothing, -- key_ids -> for each, its number or size, or false if it is not cached
  read_page = nothing, -- key_id offset limit -> member, score..., newest first; nil if not cached
  is_whole = nothing, -- key_id, of a capped view -> whether the key has all of its list
  keep_states = nothing, -- ids user: notes that a caller has read these pairs

  -- A function's write
  state_before = nothing, -- id user -> the pair's state, if it is cached
  write = nothing, -- id user change delta: applies a pending write -> the key's number, if cached

  -- A settle. flush/settle.lua describes `chunk` and `notes`.
  before_settle = nothing, -- chunk: runs before the overlay is cleared
  settle = nothing, -- chunk notes
  settle_changes = nothing, -- key_ids changes notes -> as read_counts, before the changes

  -- A fill
  has_pending = nothing, -- key_id -> whether the key's number includes unsettled writes
  fill_value = nothing, -- key_id value: installs MySQL's number or state; nil if id is absent
  fill_members = nothing, -- key_id step cursor members -> as likesync__fill_members
  adjust = nothing, -- * key_id delta: corrects a number that the application writes
  after_forget = nothing, -- * key_id targets users, the forgotten ids -> "drop", "refill" or nil

  -- Reconcile and import
  inspect_pair = nothing, -- id user -> false if not cached, "" if inactive, else its time or "0"
  inspect_number = nothing, -- key_id -> false if there is nothing to compare, else as it is stored
  find_pair = nothing, -- * id user -> its time or "0" if the key has the pair, complete or not
  discard_pair = nothing, -- id user: takes a forgotten pair out of a key that likesync did not fill
  count_to_import = nothing, -- id stored dry -> the key's count if it exceeds MySQL's; unreadable?
}

-- * key_id -> the key's name
function operations.key(view, key_id)
  return view.prefix .. key_id .. view.suffix
end

-- * id user -> the key_id of the key that has this pair
function operations.key_id(_, id)
  return id
end

-- key_id -> for how much longer the key is cached: 0 or less if it is not
function operations.remaining_ms(view, _, key_id)
  local ttl_ms = redis.call('PTTL', view:key(key_id))
  return ttl_ms == -1 and math.huge or ttl_ms
end

-- key_id -> when an event or a call last used the key, in epoch ms, if that is recorded
function operations.used_at(view, deployment, key_id)
  return queues.used_at(deployment, view, key_id)
end

-- key_id, of a key that exists and awaits an import -> whether likesync did not write it
function operations.is_preexisting(view, deployment, key_id)
  return view.app_managed or redis.call('EXISTS', deployment.marker_prefix .. view:key(key_id)) == 0
end

-- id user -> the pair's state as any view of the same relation has it, or 0 if none has
function operations.known_state(view, deployment, id, user)
  return views.read_states(deployment, view.relation, { id }, user)[1] or 0
end

-- key_ids all forgotten: drops these keys or queues them for a fill, as fill/resync.lua describes.
-- `forgotten` has a set of ids for each type.
function operations.resync(view, deployment, key_ids, all, forgotten)
  local targets = view.relation and forgotten[view.relation.type] or {}
  local users = forgotten[deployment.settings.user_type] or {}
  local dropped, refilled = {}, {}
  for _, key_id in ipairs(key_ids) do
    local action = next(forgotten) and view:after_forget(key_id, targets, users)
    if action == 'drop' and not view.awaiting_import then
      local key = view:key(key_id)
      redis.call('UNLINK', key, deployment.marker_prefix .. key)
      dropped[#dropped + 1] = key_id
    elseif action or (all and not view.app_managed) then
      refilled[#refilled + 1] = key_id
    end
  end
  queues.stop_keeping(deployment, view, dropped)
  queues.remove(deployment, view, dropped)
  -- An application's key may have had a like from after the forget, which only a fill puts back.
  queues.add(deployment, 'bulk', view, view.app_managed and dropped or {})
  queues.add(deployment, 'bulk', view, refilled)
end

-- Views are bound when a call first needs them. So the script, which starts afresh in each call,
-- runs only the modules of the kinds that the call's relation has.
local function bind(view, relation, awaiting_import)
  for _, kind in ipairs(KINDS) do
    if kind.name == view.kind then
      local own = require((view.max_size and kind.capped or kind).module)
      for name, default in pairs(operations) do
        view[name] = own[name] or default
      end
      view.of_users = kind.of_users
    end
  end
  view.relation, view.awaiting_import = relation, awaiting_import
  view.app_managed, view.kept_warm = view.owned, not view.owned
end

-- Returns the relation's views, and whether any of them is not adopted: see leader/election.lua.
local function list_views(settings, relation)
  local list, awaiting_import = {}, false
  for _, kind in ipairs(KINDS) do
    local view = relation[kind.name]
    if view then
      list[#list + 1] = view
      awaiting_import = awaiting_import
        or not settings.adopted:find('\n' .. view.pattern .. '\n', 1, true)
    end
  end
  return list, awaiting_import
end

-- Returns the relation, with its views bound and these fields added:
--   views        those that a write updates
--   user_views   the others. With partitions, the views of users are in the relation's field
--                `of_users`, and only a settle updates them.
--   state_view   the one that is filled when a pair's state is unknown
--   count_view   the one that has a target's count
--   app_managed  as in its views
function views.bind_relation(deployment, relation)
  if not relation.views then
    local list, awaiting_import = list_views(deployment.settings, relation)
    for _, view in ipairs(list) do
      bind(view, relation, awaiting_import)
    end
    relation.user_views = relation.of_users and list_views(deployment.settings, relation.of_users)
      or {}
    for _, view in ipairs(relation.user_views) do
      bind(view, relation, awaiting_import)
    end
    relation.state_view = relation.flag or relation.by_target
    relation.count_view = relation.count or relation.by_target
    relation.views, relation.app_managed = list, relation.owned
  end
  return relation
end

-- Returns the view of likes received, if there is one.
function views.received(deployment)
  local settings = deployment.settings
  if settings.received and not settings.received.key then
    local awaiting_import = false
    for _, relation in pairs(settings.relations) do
      awaiting_import = awaiting_import
        or relation.authored and select(2, list_views(settings, relation))
    end
    bind(settings.received, nil, awaiting_import)
  end
  return settings.received
end

-- Returns every view, by its name.
function views.all(deployment)
  local settings = deployment.settings
  if not settings.views then
    local all = { received = views.received(deployment) }
    for _, relation in pairs(settings.relations) do
      for _, view in ipairs(views.bind_relation(deployment, relation).views) do
        all[view.name] = view
      end
      for _, view in ipairs(relation.user_views) do
        all[view.name] = view
      end
    end
    settings.views = all
  end
  return settings.views
end

-- Returns the user's state on each id, or false where it is unknown. Every write and fill applies
-- the overlay to the views, so the overlay is read only for pairs that no view has.
function views.read_states(deployment, relation, ids, user)
  local list, states = relation.views, { unpack(ids, #ids + 1, 2 * #ids) } -- empty, but with room
  for i = 1, #list do
    list[i]:read_states(deployment, ids, user, states)
  end
  for i = 1, #ids do
    if not states[i] then
      local write = overlay.get(deployment, relation, ids[i], user)
      states[i] = write and write.state or false
    end
  end
  return states
end

-- Asks for a fill of the user's state on each id. Returns what queues.request does.
function views.request_states(deployment, relation, ids, user)
  local view, key_ids = relation.state_view, {}
  for i = 1, #ids do
    key_ids[i] = view:key_id(ids[i], user)
  end
  return queues.request(deployment, view, key_ids)
end

function views.discard_pair(deployment, relation, id, user)
  for _, view in ipairs(relation.views) do
    view:discard_pair(deployment, id, user)
  end
end

return views
