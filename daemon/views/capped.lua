-- A sorted by_target or by_user view with `max_size`: each key is a zset of the newest members of
-- its list, which is called the list's head. views/views.lua lists the operations.
--
-- As for a set (views/set.lua), a head counts only while its marker has its size, and a fill builds
-- a staged copy. If the list goes on past the head, the marker also has a floor, as in
-- "1000 1700000000000 34": the head has every member that sorts at or above that score and member,
-- and no other. When the head overflows, its floor rises. Only a fill can lower it, so a head that
-- removals have made short is filled again.
local deep_pages = require('views.deep_pages')
local deployments = require('stream.deployment')
local overlay = require('views.overlay')
local queues = require('views.queues')
local scores = require('views.scores')
local set = require('views.set')

local capped = {
  key_id = set.key_id,
  find_pair = set.find_pair,
  discard_pair = set.discard_pair,
  after_forget = set.after_forget,
}

local STAGED_TTL_MS = 10 * 60 * 1000 -- from the last step of a fill that was abandoned
local TRIM_MAX = 1000 -- A key that is this much too large, from before the cap, is loaded anew.

-- Returns the key_id and the member under which the view has a pair.
local function locate(view, id, user)
  if view.kind == 'by_user' then
    return user, id
  end
  return id, user
end

local function staged_key(deployment, key)
  return deployment.stream .. ':staged:' .. key
end

-- Returns a head as its marker describes it, { key, marker, size, floor }, or nil if it has none.
local function read_marker(deployment, key)
  local marker = deployment.marker_prefix .. key
  local size, score, member = (redis.call('GET', marker) or ''):match('^(%d+) ?(%S*) ?(%S*)$')
  local floor = score ~= '' and { score = score, member = member } or nil
  return size and { key = key, marker = marker, size = size + 0, floor = floor }
end

-- The same, but only if the key agrees with its marker.
local function open_marked(view, deployment, key)
  local head = read_marker(deployment, key)
  if not head or redis.pcall('ZCARD', key) ~= head.size or head.size > view.max_size + TRIM_MAX then
    return nil
  end
  -- Someone else's zset can have the right size by chance, but then it lacks likesync's TTL.
  if head.size > 0 and view.ttl_ms > 0 and redis.call('PTTL', key) == -1 then
    return nil
  end
  return head
end

-- Returns the head, if it is cached. A zset that awaits an import counts as the whole list.
local function open(view, deployment, key_id)
  local key = view:key(key_id)
  local head = open_marked(view, deployment, key)
  local size = not head and view.awaiting_import and tonumber(redis.pcall('ZCARD', key)) or 0
  return head or size > 0 and { key = key, size = size, preexisting = true } or nil
end

local function save_marker(head)
  local floor = head.floor and ' ' .. head.floor.score .. ' ' .. head.floor.member or ''
  redis.call('SET', head.marker, head.size .. floor, 'KEEPTTL')
  local deadline = redis.call('PEXPIRETIME', head.marker)
  if deadline > 0 then -- Redis may have created the key again, without a TTL.
    redis.call('PEXPIREAT', head.key, deadline)
  end
end

local function expire(head, ttl_ms)
  for _, key in ipairs({ head.key, head.marker }) do
    redis.call(unpack(ttl_ms and { 'PEXPIRE', key, ttl_ms } or { 'PERSIST', key }))
  end
end

local function trim(view, head)
  local last = redis.call('ZREVRANGE', head.key, view.max_size - 1, -1, 'WITHSCORES')
  for i = 3, #last, 2 do
    redis.call('ZREM', head.key, last[i])
  end
  head.size, head.floor = view.max_size, { member = last[1], score = last[2] }
end

-- Takes a change as in views/set.lua, with the `delta` of a pending write. An add with a delta of 0
-- repeats a pair that is active, and that may lie below the floor.
local function apply(view, head, change)
  local key, member, score = head.key, change.member, scores.of(view, change)
  local below = change.state == 1 and head.floor and scores.is_below(score, member, head.floor)
  if change.state == 0 or below and change.renewed then
    head.size = head.size - redis.call('ZREM', key, member)
  elseif change.renewed and not head.preexisting then
    head.size = head.size + redis.call('ZADD', key, score, member)
  elseif not head.floor or not below and change.delta > 0 then
    head.size = head.size + redis.call('ZADD', key, 'NX', score, member)
  end
end

local function apply_all(view, head, changes, may_trim)
  for _, change in ipairs(changes) do
    apply(view, head, change)
  end
  if may_trim and head.size > view.max_size then
    trim(view, head)
  end
  save_marker(head)
end

-- Applies changes to both copies of a head. Returns the live one, if it is cached.
local function change_head(view, deployment, key_id, changes)
  local key = view:key(key_id)
  local staged = open_marked(view, deployment, staged_key(deployment, key))
  if staged then -- It may lack some of MySQL's members yet, so only its fill trims it.
    apply_all(view, staged, changes, false)
  end
  local head = open(view, deployment, key_id)
  if not head then
    redis.call('UNLINK', key, deployment.marker_prefix .. key) -- What is left would be out of date.
  elseif head.preexisting then
    redis.call('DEL', deployment.marker_prefix .. key)
    for _, change in ipairs(changes) do
      apply(view, head, change)
    end
  else
    local was_empty = head.size == 0 and not head.floor
    apply_all(view, head, changes, true)
    if was_empty and head.size > 0 then -- An empty list may have an absent id's short TTL.
      expire(head, deployments.ttl_ms(deployment, view.ttl_ms))
    end
  end
  return head
end

function capped.read_states(view, deployment, ids, user, states)
  local heads = {}
  for i = 1, #ids do
    local key_id = locate(view, ids[i], user)
    if not states[i] then
      heads[key_id] = heads[key_id] or open(view, deployment, key_id)
      local head = heads[key_id]
      states[i] = head and (view:find_pair(ids[i], user) and 1 or not head.floor and 0) or nil
    end
  end
end

function capped.state_before(view, deployment, id, user)
  local states = {}
  capped.read_states(view, deployment, { id }, user, states)
  return states[1]
end

-- The sizes of the heads, and not of their lists.
function capped.read_counts(view, deployment, key_ids)
  local sizes = {}
  for i = 1, #key_ids do
    local head = open(view, deployment, key_ids[i])
    sizes[i] = head and head.size or false
  end
  return sizes
end

function capped.is_whole(view, deployment, key_id)
  local head = open(view, deployment, key_id)
  return head and not head.floor
end

function capped.read_page(view, deployment, key_id, offset, limit)
  local head = open(view, deployment, key_id)
  local page = set.read_page(view, deployment, key_id, offset, limit)
  local found = #page / 2
  if found == limit or not head.floor then
    return page
  end
  return deep_pages.read(deployment, view, key_id, head, offset + found, limit - found, page)
end

function capped.write(view, deployment, id, user, change)
  local key_id, member = locate(view, id, user)
  overlay.index(deployment, view.relation, view.kind, key_id, member)
  change.member = member
  change_head(view, deployment, key_id, { change })
end

-- Returns the key_ids of a settle's pairs, and the changes for each.
local function group_changes(view, chunk)
  local owners, members = locate(view, chunk.ids, chunk.users)
  local key_ids, changes = {}, {}
  for i, key_id in ipairs(owners) do
    if not changes[key_id] then
      key_ids[#key_ids + 1], changes[key_id] = key_id, {}
    end
    local since = chunk.times[i]
    table.insert(changes[key_id],
      { member = members[i], state = since == '' and 0 or 1, since = since, renewed = true })
  end
  return key_ids, changes
end

-- Most lists in a backlog are not cached, which one MGET of the markers shows.
function capped.settle(view, deployment, chunk, notes)
  local key_ids, changes = group_changes(view, chunk)
  local markers, uncached, short = {}, {}, {}
  for k, key_id in ipairs(key_ids) do
    markers[2 * k - 1] = deployment.marker_prefix .. view:key(key_id)
    markers[2 * k] = deployment.marker_prefix .. staged_key(deployment, view:key(key_id))
  end
  local found = #markers > 0 and redis.call('MGET', unpack(markers))
  for k, key_id in ipairs(key_ids) do
    local head
    if found[2 * k - 1] or found[2 * k] or view.awaiting_import then
      head = change_head(view, deployment, key_id, changes[key_id])
    else
      uncached[#uncached + 1] = view:key(key_id)
    end
    notes.used[#notes.used + 1] = head and not head.preexisting and key_id or nil
    notes.uncached[#notes.uncached + 1] = not head and key_id or nil
    short[#short + 1] = head and head.floor and head.size < 0.75 * view.max_size and key_id or nil
  end
  if #uncached > 0 then
    redis.call('UNLINK', unpack(uncached))
  end
  queues.add(deployment, 'soon', view, short)
end

local function replace_with_staged(view, deployment, key_id, staged, absent)
  local live = open(view, deployment, key_id)
  if live and live.preexisting then
    redis.call('UNLINK', staged.key, staged.marker)
    return
  end
  local key = view:key(key_id)
  redis.call('UNLINK', key)
  if staged.size > 0 then
    redis.call('RENAME', staged.key, key)
  end
  live = { key = key, marker = deployment.marker_prefix .. key }
  redis.call('RENAME', staged.marker, live.marker)
  expire(live, queues.ttl_after_fill(deployment, view, key_id, absent and staged.size == 0))
end

-- If the list goes on past its head, the first `step` is the floor: "<score> <member>".
function capped.fill_members(view, deployment, key_id, step, cursor, members)
  if deep_pages.is_block(key_id) then
    deep_pages.store(deployment, view, key_id, members)
    return 'done'
  end
  local key, changes, has_all_rows = staged_key(deployment, view:key(key_id)), {}, cursor ~= ''
  if has_all_rows then
    cursor, changes = overlay.pending_changes(deployment, view, key_id, cursor)
  end
  if step ~= '0' then
    local marker = step:find(' ', 1, true) and '0 ' .. step or '0'
    redis.call('UNLINK', key)
    redis.call('SET', deployment.marker_prefix .. key, marker, 'PX', STAGED_TTL_MS)
  end
  local staged = open_marked(view, deployment, key)
  if not staged then
    return 'lost'
  elseif #members > 0 then
    staged.size = staged.size + redis.call('ZADD', key, 'NX', unpack(members))
  end
  apply_all(view, staged, changes, has_all_rows)
  if cursor ~= '0' then
    return cursor
  end
  replace_with_staged(view, deployment, key_id, staged, step == 'absent')
  return 'done'
end

function capped.remaining_ms(view, deployment, key_id)
  local head = open(view, deployment, key_id)
  local ttl_ms = head and redis.call('PTTL', head.marker or head.key) or 0
  return ttl_ms == -1 and math.huge or ttl_ms
end

-- Reconcile also compares a head that someone else has changed. A marker without its key is an
-- answer only if it says that the head is empty. Otherwise the key has expired or was evicted.
local function open_to_inspect(view, deployment, key_id)
  local head = open(view, deployment, key_id) or read_marker(deployment, view:key(key_id))
  return head and (head.size == 0 or redis.call('EXISTS', head.key) == 1) and head
end

-- A pair that the head lacks may lie below its floor. Only MySQL can tell, so the answer for such a
-- pair is the floor: "<", a score, a space and a member.
function capped.inspect_pair(view, deployment, id, user)
  local score = view:find_pair(id, user)
  local head = open_to_inspect(view, deployment, view:key_id(id, user))
  if score or not head then
    return score or false
  end
  return head.floor and '<' .. head.floor.score .. ' ' .. head.floor.member or ''
end

function capped.inspect_number(view, deployment, key_id)
  local head = open_to_inspect(view, deployment, key_id)
  return head and (tonumber(redis.pcall('ZCARD', head.key)) or '?') or false
end

return capped
