-- The overlay: the writes that came through a function and are not settled yet. It never expires,
-- so a fill can apply it to what MySQL has, and miss none of the backlog. views/pending.lua says
-- how it is stored.
--
-- The fill of a set must find the writes of one target or one user. So a relation with such a view
-- also has an index: "<stream>:pending-by_target:<relation>:<id>" is a set of users, and
-- "<stream>:pending-by_user:<relation>:<user>" a set of ids.
local deployments = require('stream.deployment')
local entries = require('stream.entries')
local old_overlay = require('views.old_overlay')
local pending = require('views.pending')

local overlay = {}

local PAIR = pending.PAIR
local SCAN_COUNT = 250

local function index_prefix(deployment, relation, side)
  return deployment.stream .. ':pending-' .. side .. ':' .. relation.name .. ':'
end

function overlay.index_key(deployment, relation, side, key_id)
  return index_prefix(deployment, relation, side) .. key_id
end

-- Adds a pair to the index of one side, "by_target" or "by_user".
function overlay.index(deployment, relation, side, key_id, member)
  redis.call('SADD', index_prefix(deployment, relation, side) .. key_id, member)
end

local function has_index(relation, side)
  return relation[side] or side == 'by_user' and relation.user_count
end

-- Takes the settings before and after a change. The writes that are pending then are in no index
-- that the change adds, so the state's field `unindexed` records the last of them.
function overlay.note_new_indexes(stream, before, after)
  for name, relation in pairs(after.relations) do
    local old = before.relations[name]
    local gains = old and (has_index(relation, 'by_target') and not has_index(old, 'by_target')
      or has_index(relation, 'by_user') and not has_index(old, 'by_user'))
    local last = gains and entries.info(stream)['last-entry']
    if last then
      redis.call('HSET', deployments.state_key(stream), 'unindexed', last[1])
    end
  end
end

-- Whether a fill of the view could miss such writes, and so must wait until they are settled.
function overlay.lacks_index(deployment, view)
  return deployment.unindexed and entries.before(deployment.settled, deployment.unindexed)
    and (view.kind == 'by_target' or view.kind == 'by_user' or view.kind == 'user_count')
end

local function for_each_index(command, deployment, relation, id, user)
  if relation.by_target then
    redis.call(command, index_prefix(deployment, relation, 'by_target') .. id, user)
  end
  if has_index(relation, 'by_user') then
    redis.call(command, index_prefix(deployment, relation, 'by_user') .. user, id)
  end
end

-- Splits a target's total into the number of its pending writes and the sum of their deltas.
local function split_total(total)
  local sum = (total + PAIR / 2) % PAIR - PAIR / 2
  return (total - sum) / PAIR, sum
end

local function read_total(deployment, relation, id)
  return split_total(redis.call('HGET', pending.key(deployment.stream, relation.name), id) or 0)
end

local function read_write(deployment, relation, id, user)
  local key = pending.key(deployment.stream, relation.name)
  return pending.decode(redis.call('HGET', key, id .. ' ' .. user))
end

-- Returns two pending writes of one pair as one. Either may be nil.
local function merge(first, second)
  if not (first and second) then
    return first or second
  elseif entries.before(second.entry, first.entry) then
    first, second = second, first
  end
  second.delta = first.delta + second.delta
  second.since = first.state == 1 and not second.renewed and first.since or second.since
  second.renewed = first.renewed or second.renewed
  return second
end

-- Returns the pair's pending write, if it has one.
function overlay.get(deployment, relation, id, user)
  local write = read_write(deployment, relation, id, user)
  return merge(write, old_overlay.get(deployment, relation, id, user))
end

function overlay.has_target(deployment, relation, id)
  return read_total(deployment, relation, id) > 0
    or old_overlay.has_any(deployment, relation, { id })
end

-- What the target's pending writes add to its count.
function overlay.sum(deployment, relation, id)
  local _, sum = read_total(deployment, relation, id)
  return sum + old_overlay.sum(deployment, relation, id)
end

-- Sets a pair's pending write, or removes it if `write` is nil.
local function replace(deployment, relation, id, user, write)
  local key, field = pending.key(deployment.stream, relation.name), id .. ' ' .. user
  local before = read_write(deployment, relation, id, user)
  local change = (write and PAIR + write.delta or 0) - (before and PAIR + before.delta or 0)
  if write then
    local text = pending.encode(write.entry, write.state, write.delta, write.since, write.renewed)
    redis.call('HSET', key, field, text)
  else
    redis.call('HDEL', key, field)
  end
  if redis.call('HINCRBY', key, id, change) == 0 then
    redis.call('HDEL', key, id)
  end
  for_each_index(write and 'SADD' or 'SREM', deployment, relation, id, user)
end

-- Moves the writes of a settle's pairs here from the old overlay. Returns whether that had writes
-- on any of the settle's targets.
local function take_over(deployment, relation, chunk)
  -- Where the old script is in use, it may have written since the daemon looked.
  if chunk.lacks_old and not deployment.met_old_overlay
    or not old_overlay.has_any(deployment, relation, chunk.targets)
  then
    return false
  end
  redis.call('HSET', deployment.state, 'met_old_overlay', 1)
  for i, id in ipairs(chunk.ids) do
    local user = chunk.users[i]
    local old = old_overlay.remove(deployment, relation, id, user)
    if old then
      local merged = merge(old, read_write(deployment, relation, id, user))
      replace(deployment, relation, id, user, merged)
    end
  end
  return true
end

-- `texts` has the pending write that each pair had before the settle, if any.
local function settle_indexes(deployment, relation, chunk, texts)
  local newer, call = chunk.newer, redis.call
  if has_index(relation, 'by_user') then
    local ids, users = chunk.ids, chunk.users
    local prefix = index_prefix(deployment, relation, 'by_user')
    for i = 1, #ids do
      if texts[i] and not newer[i] then
        call('SREM', prefix .. users[i], ids[i])
      end
    end
  end
  if relation.by_target then
    local ids, users = chunk.ids, chunk.users
    local prefix, members, n = index_prefix(deployment, relation, 'by_target'), {}, 0
    for i = 1, #ids do
      if texts[i] and not newer[i] then
        n, members[n + 1] = n + 1, users[i]
      end
      if n > 0 and ids[i] ~= ids[i + 1] then
        call('SREM', prefix .. ids[i], unpack(members, 1, n))
        n = 0
      end
    end
  end
end

-- Settles the pending write of a chunk's pair, which is `text` or none. Returns what that adds to
-- the target's total. A write that is newer than the batch stays, and goes into `kept`. Its
-- delta is measured from the state that the batch left, and its own time replaces the batch's.
local function settle_write(chunk, i, text, is_newer, kept)
  local times = chunk.times
  if not text then
    chunk.unwritten[i] = true
    return 0
  end
  local entry, state, delta, since, renewed = pending.parse(text)
  local stored_state = times[i] == '' and 0 or 1
  if not is_newer(entry) then
    chunk.unwritten[i] = state ~= stored_state or nil
    return -PAIR - delta
  end
  since = since or entries.time_ms(entry)
  times[i] = state == 0 and '' or (renewed or stored_state == 0) and since or times[i]
  chunk.newer[i] = true
  kept[#kept + 1] = chunk.fields[i]
  kept[#kept + 1] = pending.encode(entry, state, state - stored_state, since, renewed)
  return state - stored_state - delta
end

-- Drops the pending writes of a chunk's pairs, up to the entry `last`. flush/settle.lua describes
-- `chunk`, whose `sums`, `newer` and `unwritten` this sets.
--
-- This is the hot path of a drain, so it makes the same few commands for any number of pairs.
function overlay.settle(deployment, relation, chunk, last)
  local has_old = take_over(deployment, relation, chunk)
  local key = pending.key(deployment.stream, relation.name)
  local targets, ends, fields, times = chunk.targets, chunk.ends, chunk.fields, chunk.times
  local texts = #fields > 0 and redis.call('HMGET', key, unpack(fields))
  local totals = redis.call('HMGET', key, unpack(targets))
  local last_ms, is_newer = entries.time_ms(last), entries.follows(last)
  local dash_at, byte = #last_ms + 1, string.byte
  local shortest_other = #pending.encode(last_ms .. '-0', 0, 0, '0', true) -- than a simple write
  local kept, emptied = {}, {}
  chunk.newer, chunk.unwritten = {}, {}

  for t = 1, #targets do
    local total = (totals[t] or 0) + 0
    for i = (ends[t - 1] or 0) + 1, ends[t] do
      -- Nearly always a write from an earlier millisecond, with its "-" (byte 45) after as many
      -- digits as `last`. If it is too short for any other, it is simple and needs no parsing.
      local text = texts[i]
      if text and #text < shortest_other and text < last_ms and byte(text, dash_at) == 45
        and times[i] ~= ''
      then
        total = total - PAIR - 1
      else
        total = total + settle_write(chunk, i, text, is_newer, kept)
      end
    end
    if total ~= 0 then
      kept[#kept + 1] = targets[t]
      kept[#kept + 1] = ('%d'):format(total)
    elseif totals[t] then
      emptied[#emptied + 1] = targets[t]
    end
    totals[t] = (total + PAIR / 2) % PAIR - PAIR / 2
      + (has_old and old_overlay.sum(deployment, relation, targets[t]) or 0)
  end

  if texts then -- It is quicker to delete them all, and put back the few that stay.
    redis.call('HDEL', key, unpack(fields))
  end
  if #emptied > 0 then
    redis.call('HDEL', key, unpack(emptied))
  end
  if #kept > 0 then
    redis.call('HSET', key, unpack(kept))
  end
  settle_indexes(deployment, relation, chunk, texts)
  chunk.sums = totals
end

-- One step through the members of a set that have a pending write: first those in the index, and
-- then, with cursors that begin with "o", those in the old overlay. Returns the next cursor, and
-- the members.
local function scan_members(deployment, relation, side, key_id, cursor)
  local members = {}
  if cursor:sub(1, 1) ~= 'o' then
    local key = index_prefix(deployment, relation, side) .. key_id
    cursor, members = unpack(redis.call('SSCAN', key, cursor, 'COUNT', SCAN_COUNT))
    if cursor ~= '0' then
      return cursor, members
    end
  end
  local after, old = old_overlay.scan(deployment, relation, side, key_id, cursor:match('%d+'),
    SCAN_COUNT)
  for _, member in ipairs(old) do
    members[#members + 1] = member
  end
  return after == '0' and after or 'o' .. after, members
end

-- An application that writes its own keys bypasses the overlay, so the next three functions ask
-- stream/unsettled.lua for its views. That is required late, so that the script need not load it.

function overlay.unsettled_changes(deployment, relation, side, key_id)
  return require('stream.unsettled').changes(deployment, relation, side, key_id)
end

-- Returns the state that the pair's pending writes leave in this view, or nil if it has none.
function overlay.pending_state(deployment, view, id, user)
  local write = overlay.get(deployment, view.relation, id, user)
  return view.app_managed and require('stream.unsettled').state(deployment, view.relation, id, user)
    or write and write.state
end

-- One step through the pending changes to a set. Returns the next cursor, and the changes.
function overlay.pending_changes(deployment, view, key_id, cursor)
  local relation, side = view.relation, view.kind
  if view.app_managed then
    return '0', overlay.unsettled_changes(deployment, relation, side, key_id)
  end
  local after, members = scan_members(deployment, relation, side, key_id, cursor)
  local changes = {}
  for _, member in ipairs(members) do
    local id, user = key_id, member
    if side == 'by_user' then
      id, user = member, key_id
    end
    local write = overlay.get(deployment, relation, id, user)
    if write then
      changes[#changes + 1], write.member = write, member
    end
  end
  return after, changes
end

-- Returns the name of the relation whose writes this key has or indexes, if it is such a key. For
-- an index, also returns the side.
function overlay.parse_key(deployment, key)
  local prefix = deployment.stream .. ':pending'
  if key:sub(1, #prefix) ~= prefix then
    return (old_overlay.parse_key(deployment, key))
  end
  local side, name = key:match('^%-(by_%a+):([^:]+:[^:]+):', #prefix + 1)
  return name or key:match('^:([^:]+:[^:]+)$', #prefix + 1), side
end

-- One step through a key of the relation's writes. Drops each write for which
-- `is_valid(id, user, write)` is false. Returns the next cursor.
function overlay.clean(deployment, relation, key, cursor, is_valid)
  local _, old_id = old_overlay.parse_key(deployment, key)
  local page = redis.call('HSCAN', key, cursor, 'COUNT', SCAN_COUNT)
  for i = 1, #page[2], 2 do
    local field = old_id and old_id .. ' ' .. page[2][i] or page[2][i]
    local id, user = field:match('^(%S+) (%S+)$')
    if id and not is_valid(id, user, pending.decode(page[2][i + 1])) then
      if old_id then
        old_overlay.remove(deployment, relation, id, user)
      else
        replace(deployment, relation, id, user, nil)
      end
    end
  end
  return page[1]
end

return overlay
