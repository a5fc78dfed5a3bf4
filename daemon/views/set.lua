-- The views by_target (a target's users) and by_user (a user's targets): each key is a set, or a
-- zset (views/scores.lua). views/views.lua lists the operations.
--
-- Redis cannot tell an empty set from a missing one, nor a complete set from one that an
-- application's SADD began after it expired. So a set counts as complete only while its marker has
-- its size. A set that is app_managed, or preexisting while the view awaits an import, has no
-- marker and counts as complete as it is.
--
-- A fill builds a copy, "<stream>:staged:<key>" with a marker of its own, and then renames it.
-- Meanwhile every change goes to both copies. Between the steps of a fill, the key_id is in the
-- hash "<stream>:loading:<view>", so that a settle need not look for a staged copy of each set.
--
-- A change is { member, state, since, renewed }. A member that is there keeps its time unless
-- `renewed` is set.
local deployments = require('stream.deployment')
local large_sets = require('views.large_sets')
local overlay = require('views.overlay')
local queues = require('views.queues')
local scores = require('views.scores')

local set = {}

local STAGED_TTL_MS = 10 * 60 * 1000 -- from the last step of a fill that was abandoned

-- Returns the key_id and the member under which the view has a pair.
local function locate(view, id, user)
  if view.kind == 'by_user' then
    return user, id
  end
  return id, user
end

function set.key_id(view, id, user)
  return (locate(view, id, user))
end

local function live_copy(view, deployment, key_id)
  local key = view.prefix .. key_id .. view.suffix
  return { key = key, marker = deployment.marker_prefix .. key, expires = view.ttl_ms > 0 }
end

local function staged_copy(deployment, live)
  local key = deployment.stream .. ':staged:' .. live.key
  return { key = key, marker = deployment.marker_prefix .. key, expires = true }
end

local function loading_key(view, deployment)
  return deployment.stream .. ':loading:' .. view.name
end

-- Returns nil for a key of another type.
local function cardinality(view, key)
  return tonumber(redis.pcall(view.sorted and 'ZCARD' or 'SCARD', key))
end

-- Returns the member's score, or "0" if it has none; nil if it is not there.
local function find_member(view, key, member)
  local found = redis.pcall(view.sorted and 'ZSCORE' or 'SISMEMBER', key, member)
  return found == 1 and '0' or type(found) == 'string' and found or nil
end

-- Returns the copy's size if its marker says that it is complete.
local function marked_size(view, copy)
  local size = tonumber(redis.call('GET', copy.marker))
  if not size or cardinality(view, copy.key) ~= size then
    return nil
  end
  -- Someone else's set can have the right size by chance, but then it lacks likesync's TTL.
  if size > 0 and copy.expires and redis.call('PTTL', copy.key) == -1 then
    return nil
  end
  return size
end

local function preexisting_size(view, live)
  local size = view.awaiting_import and cardinality(view, live.key)
  return size and size > 0 and size or nil
end

-- Returns nil unless the set is cached.
local function cached_size(view, live)
  if view.app_managed then
    return cardinality(view, live.key) or 0
  end
  return marked_size(view, live) or preexisting_size(view, live)
end

-- Applies changes to a complete copy that has `size` members, and returns its new size. Writes,
-- settles and fills all come here. A preexisting set keeps its times, which MySQL may not have yet.
local function apply(view, copy, size, changes, preexisting)
  local key, before, was_empty = copy.key, size, false
  for _, change in ipairs(changes) do
    was_empty = was_empty or size == 0
    if change.state == 0 then
      size = size - redis.call(view.sorted and 'ZREM' or 'SREM', key, change.member)
    elseif not view.sorted then
      size = size + redis.call('SADD', key, change.member)
    elseif change.renewed and not preexisting then
      size = size + redis.call('ZADD', key, scores.of(view, change), change.member)
    else
      size = size + redis.call('ZADD', key, 'NX', scores.of(view, change), change.member)
    end
  end
  if preexisting then
    return size
  elseif size ~= before then
    redis.call('SET', copy.marker, size, 'KEEPTTL')
  end
  local deadline = was_empty and size > 0 and redis.call('PEXPIRETIME', copy.marker) or 0
  if deadline > 0 then -- Redis has created the key again, without a TTL.
    redis.call('PEXPIREAT', key, deadline)
  end
  return size
end

local function adds_any(changes)
  for _, change in ipairs(changes) do
    if change.state == 1 then
      return true
    end
  end
end

-- Applies changes to both copies of a set. Returns its new size, or nil if it is not cached; and
-- whether it is preexisting.
local function change_set(view, deployment, key_id, changes)
  local live = live_copy(view, deployment, key_id)
  local staged = staged_copy(deployment, live)
  local size = marked_size(view, staged)
  if size then
    apply(view, staged, size, changes)
  end
  if view.app_managed then
    return nil
  end
  size = marked_size(view, live)
  if size == 0 and adds_any(changes) then -- An empty set may have an absent id's short TTL.
    deployments.set_string(live.marker, 0, deployments.ttl_ms(deployment, view.ttl_ms))
  end
  if size then
    return apply(view, live, size, changes)
  elseif view.awaiting_import then
    redis.call('DEL', live.marker)
    size = preexisting_size(view, live)
    return size and apply(view, live, size, changes, true), size ~= nil
  end
  redis.call('UNLINK', live.key, live.marker) -- What is left of it would be out of date.
end

local function read_state(view, deployment, id, user)
  local key_id, member = locate(view, id, user)
  local live = live_copy(view, deployment, key_id)
  return cached_size(view, live) and (find_member(view, live.key, member) and 1 or 0)
end

function set.read_states(view, deployment, ids, user, states)
  for i = 1, #ids do
    states[i] = states[i] or read_state(view, deployment, ids[i], user)
  end
end

function set.read_counts(view, deployment, key_ids)
  local sizes = {}
  for i = 1, #key_ids do
    sizes[i] = cached_size(view, live_copy(view, deployment, key_ids[i])) or false
  end
  return sizes
end

function set.read_page(view, _, key_id, offset, limit)
  return redis.call('ZREVRANGE', view:key(key_id), offset, offset + limit - 1, 'WITHSCORES')
end

-- If the set is not cached, a pending write still shows that an add is a repeat. The daemon relies
-- on that to insert a backlog's other rows without looking for them first.
function set.state_before(view, deployment, id, user)
  return read_state(view, deployment, id, user)
    or view.kind == 'by_target' and overlay.pending_state(deployment, view, id, user) or nil
end

function set.write(view, deployment, id, user, change)
  local key_id, member = locate(view, id, user)
  overlay.index(deployment, view.relation, view.kind, key_id, member)
  change.member = member
  return (change_set(view, deployment, key_id, { change }))
end

-- Takes the key_id of each of a settle's pairs. Returns the indexes at which a run of pairs with
-- one key_id begins, and each run's key_id.
local function find_runs(key_ids)
  local starts, run_ids, n = {}, {}, 0
  for i = 1, #key_ids do
    if key_ids[i] ~= key_ids[i - 1] then
      n = n + 1
      starts[n], run_ids[n] = i, key_ids[i]
    end
  end
  starts[n + 1] = #key_ids + 1
  return starts, run_ids
end

-- Returns for each key_id whether change_set is needed. Most sets in a backlog are not cached,
-- which one MGET of the markers shows. What is left of those would be out of date.
local function find_cached(view, deployment, key_ids)
  local prefix, suffix, marker_prefix = view.prefix, view.suffix, deployment.marker_prefix
  local keys, markers = { unpack(key_ids) }, { unpack(key_ids) } -- to have their full size at once
  for k = 1, #keys do
    keys[k] = prefix .. keys[k] .. suffix
    markers[k] = marker_prefix .. keys[k]
  end
  local needed, loading = redis.call('MGET', unpack(markers)), loading_key(view, deployment)
  local staged = redis.call('EXISTS', loading) == 1
    and redis.call('HMGET', loading, unpack(key_ids))
  local may_preexist, uncached = view.awaiting_import and not view.app_managed, 0
  for k = 1, #needed do
    needed[k] = needed[k] or may_preexist or staged and staged[k]
    if not needed[k] then
      uncached, keys[uncached + 1] = uncached + 1, keys[k]
    end
  end
  if uncached > 0 and not view.app_managed then
    redis.call('UNLINK', unpack(keys, 1, uncached))
  end
  return needed
end

function set.settle(view, deployment, chunk, notes)
  local key_ids, members = locate(view, chunk.ids, chunk.users)
  local starts, run_ids = find_runs(key_ids)
  local needed = #run_ids > 0 and find_cached(view, deployment, run_ids)
  local uncached, uncached_count = notes.uncached, 0
  for k = 1, #run_ids do
    local key_id, size, preexisting = run_ids[k], nil, false
    if needed[k] then
      local changes = {}
      for i = starts[k], starts[k + 1] - 1 do
        local since = chunk.times[i]
        changes[#changes + 1] =
          { member = members[i], state = since == '' and 0 or 1, since = since, renewed = true }
      end
      size, preexisting = change_set(view, deployment, key_id, changes)
    end
    if not size then
      uncached_count, uncached[uncached_count + 1] = uncached_count + 1, key_id
    elseif not preexisting then
      table.insert(notes.used, key_id)
      large_sets.note_size(deployment, view:key(key_id), size)
    end
  end
end

local function expire(deployment, copy, size, ttl_ms)
  large_sets.note_ttl(deployment, copy.key, size, ttl_ms)
  for _, key in ipairs({ copy.key, copy.marker }) do
    if ttl_ms then
      redis.call('PEXPIRE', key, ttl_ms)
    else
      redis.call('PERSIST', key)
    end
  end
end

-- An application reads its clock once for each zset, so its scores can differ from the rows' times.
local function keep_scores(view, live, members, changes)
  for i = 2, #members, 2 do
    members[i - 1] = find_member(view, live.key, members[i]) or members[i - 1]
  end
  for _, change in ipairs(changes) do
    change.since, change.renewed = find_member(view, live.key, change.member) or change.since, true
  end
end

-- Returns whether there is a new live copy that needs a TTL.
local function replace_with_staged(view, live, staged)
  if view.awaiting_import and redis.call('EXISTS', live.key) == 1 then
    if not marked_size(view, live) then
      redis.call('UNLINK', staged.key, staged.marker)
      return false
    end
  end
  redis.call('UNLINK', live.key) -- RENAME would free a large set while all clients wait.
  if redis.call('EXISTS', staged.key) == 1 then
    redis.call('RENAME', staged.key, live.key)
  end
  if view.app_managed then
    redis.call('DEL', staged.marker, live.marker)
    redis.call('PERSIST', live.key)
  else
    redis.call('RENAME', staged.marker, live.marker)
  end
  return not view.app_managed
end

function set.fill_members(view, deployment, key_id, step, cursor, members)
  local live, changes = live_copy(view, deployment, key_id), {}
  local staged = staged_copy(deployment, live)
  if cursor ~= '' then -- This can fail, so it comes before any write.
    cursor, changes = overlay.pending_changes(deployment, view, key_id, cursor)
  end
  if step ~= '0' then
    redis.call('UNLINK', staged.key)
    redis.call('SET', staged.marker, 0, 'PX', STAGED_TTL_MS)
  end
  local size, loading = marked_size(view, staged), loading_key(view, deployment)
  if redis.call('HDEL', loading, key_id) == 0 and step == '0' or not size then
    return 'lost'
  elseif view.app_managed and view.sorted then
    keep_scores(view, live, members, changes)
  end
  if #members > 0 then
    if view.sorted then -- Of duplicate rows, the earliest counts.
      size = size + redis.call('ZADD', staged.key, 'LT', unpack(members))
    else
      size = size + redis.call('SADD', staged.key, unpack(members))
    end
    redis.call('SET', staged.marker, size)
  end
  size = apply(view, staged, size, changes)
  if cursor ~= '0' then
    expire(deployment, staged, size, STAGED_TTL_MS)
    redis.call('HSET', loading, key_id, 1)
    redis.call('PEXPIRE', loading, STAGED_TTL_MS)
    return cursor
  elseif replace_with_staged(view, live, staged) then
    local absent = step == 'absent' and size == 0
    expire(deployment, live, size, queues.ttl_after_fill(deployment, view, key_id, absent))
  end
  return 'done'
end

function set.remaining_ms(view, deployment, key_id)
  local live = live_copy(view, deployment, key_id)
  local size = cached_size(view, live)
  local ttl_ms = size and redis.call('PTTL', size > 0 and live.key or live.marker) or 0
  return ttl_ms == -1 and math.huge or ttl_ms
end

function set.after_forget(view, key_id, targets, users)
  local key_ids, members = locate(view, targets, users)
  if key_ids[key_id] then
    return 'drop'
  end
  for member in pairs(members) do
    if find_member(view, view:key(key_id), member) then
      return 'refill'
    end
  end
end

function set.find_pair(view, id, user)
  local key_id, member = locate(view, id, user)
  return find_member(view, view:key(key_id), member)
end

function set.discard_pair(view, _, id, user)
  local key_id, member = locate(view, id, user)
  redis.pcall(view.sorted and 'ZREM' or 'SREM', view:key(key_id), member)
end

-- Reconcile also compares a set that is not complete. A marker without its set is an answer only if
-- it says that the set is empty. Otherwise the set has expired or was evicted.
local function exists(view, deployment, key_id)
  local live = live_copy(view, deployment, key_id)
  return view.app_managed or redis.call('EXISTS', live.key) == 1 or marked_size(view, live) == 0
end

function set.inspect_pair(view, deployment, id, user)
  return exists(view, deployment, view:key_id(id, user)) and (view:find_pair(id, user) or '')
end

function set.inspect_number(view, deployment, key_id)
  return exists(view, deployment, key_id) and (cardinality(view, view:key(key_id)) or '?')
end

return set
