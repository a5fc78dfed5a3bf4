-- Brings the cache in line with a batch that MySQL has committed.
--
-- A batch takes several short calls, each with the batch's last entry as its first argument. The
-- first call records that entry as `settling`, and finish records it as `settled`. Authors come
-- first, and then pairs. A new leader can repeat a settle that was cut short, since it sends only
-- absolute values.
--
-- With partitions, the calls for users' views and cached rows take the batch's number instead, and
-- record it as `users_settling` and `users_settled`: see user_views.c.
local cache = require('login.cache')
local deployments = require('stream.deployment')
local entries = require('stream.entries')
local forget_copies = require('flush.forget_copies')
local history = require('leader.history')
local import = require('adopt.import')
local overlay = require('views.overlay')
local queues = require('views.queues')
local resync = require('fill.resync')
local rows = require('login.rows')
local tickets = require('login.tickets')
local unsettled = require('stream.unsettled')
local views = require('views.views')

local settle = {}

local function begin(deployment, last)
  local settling = deployment.settling
  if last == settling and last ~= deployment.settled then
    return
  elseif not entries.before(settling, last) then
    error('DEPOSED settling ' .. last .. ' would take the cache back from ' .. settling, 0)
  end
  redis.call('HSET', deployment.state, 'settling', last, 'fillable', '')
end

local function begin_users(deployment, position)
  if not deployment.settings.partitions then
    begin(deployment, position)
  elseif position ~= deployment.users_settling then
    redis.call('HSET', deployment.state, 'users_settling', position)
  end
end

-- A view collects key_ids in these lists during a call, so that each list costs one Redis command:
-- the keys that the batch `used`, those that are `gone` and need no keeping warm, and those that
-- are `missing` from the cache. A set that is both used and missing goes into `uncached` instead.
local function new_notes()
  return { used = {}, gone = {}, missing = {}, uncached = {} }
end

local function finish_view(deployment, view, notes)
  if view.kept_warm then
    if queues.is_keeping(deployment) then
      queues.keep(deployment, view, notes.used, deployments.now_ms(deployment))
      queues.add(deployment, 'soon', view, notes.missing)
      queues.keep_uncached(deployment, view, notes.uncached)
    end
    queues.stop_keeping(deployment, view, notes.gone)
  end
end

local function settle_authors(deployment, position, users, changes)
  begin_users(deployment, position)
  local view, notes = views.received(deployment), new_notes()
  local numbers = view:settle_changes(deployment, users, changes, notes)
  finish_view(deployment, view, notes)
  return numbers
end

-- likesync__settle_author_changes: last users changes -> nil
-- Each list is a series of MessagePack values. A change is what the batch added to the likes
-- received. Only the leader that has just committed the batch may send it: only then can no earlier
-- call have added it, and no fill have included it.
function settle.author_changes(deployment, args)
  settle_authors(deployment, args[1], { cmsgpack.unpack(args[2]) }, { cmsgpack.unpack(args[3]) })
end

-- likesync__settle_authors: last, then for each author: user change
-- -> for each, 1 if their likes received must be read again, else 0
-- A change is empty if it is not known. Only release 0.1.0's daemon sends any other.
function settle.authors(deployment, args)
  local users, changes = {}, {}
  for i = 2, #args, 2 do
    users[i / 2], changes[i / 2] = args[i], args[i + 1]
  end
  local read_again = {}
  for i, number in ipairs(settle_authors(deployment, args[1], users, changes)) do
    read_again[i] = number and changes[i] == '' and 1 or 0
  end
  return read_again
end

-- likesync__settle_received: last, then for each author who was read again: user count -> nil
function settle.received(deployment, args)
  begin_users(deployment, args[1])
  for i = 2, #args, 2 do
    views.received(deployment):fill_value(deployment, args[i], tonumber(args[i + 1]))
  end
end

-- A chunk's list is unpacked from its argument when a view first needs it.
local PLACES = {
  targets = 3, counts = 4, ends = 5, ids = 6, users = 7, fields = 8, times = 9, seen = 11,
}
local PACKED = {
  __index = function(chunk, name)
    chunk[name] = { cmsgpack.unpack(chunk.args[PLACES[name]] or '') }
    return chunk[name]
  end,
}

-- Returns the pairs of one call as lists, so that a view can handle them all with a few commands.
-- For each target:
--   targets  its id
--   counts   MySQL's count, or "" if more of the target's pairs follow in another call
--   ends     the index of its last pair
--   sums     what the pending writes that remain add to the count
-- For each pair:
--   ids        its target
--   users      its user
--   fields     "<id> <user>"
--   times      since when it is active, or "" if it is not, after any newer pending write
--   seen       true if the daemon has just found the batch's state cached: see lookups.c
--   newer      true if it has a pending write from after the batch
--   unwritten  true unless its latest pending write gave it the state that `times` has
-- overlay.settle adds `sums` and the last two. For a relation with a user_count, `gains` has a
-- character for each pair: the commit has added it (+), removed it (-) or neither (=), or that is
-- not known (?). `lacks_old` is true if the daemon has just found no target in the old overlay.
local function unpack_chunk(args)
  return setmetatable({ args = args, gains = args[10], lacks_old = args[12] == '1' }, PACKED)
end

-- The same from the arguments of likesync__settle_pairs.
local function read_chunk(args)
  local targets, counts, ends, ids, users, fields, times = {}, {}, {}, {}, {}, {}, {}
  local at, t, p, last_argument = 3, 0, 0, #args
  while at <= last_argument do
    local id, n = args[at], args[at + 2] == '1' and 1 or args[at + 2] + 0
    for i = at + 3, at + 2 + n do
      p = p + 1
      ids[p], users[p], fields[p], times[p] = id, args[i], id .. ' ' .. args[i], args[i + n]
    end
    t = t + 1
    targets[t], counts[t], ends[t] = id, args[at + 1], p
    at = at + 3 + 2 * n
  end
  return {
    targets = targets, counts = counts, ends = ends,
    ids = ids, users = users, fields = fields, times = times, seen = {},
  }
end

local function settle_chunk(deployment, args, chunk)
  local last = args[1]
  local relation = views.bind_relation(deployment, deployment.settings.relations[args[2]])
  begin(deployment, last)
  redis.call('HSET', deployment.state, 'fillable', last) -- The authors are done: see fill/fill.lua.
  for _, view in ipairs(relation.views) do
    view:before_settle(deployment, chunk)
  end
  overlay.settle(deployment, relation, chunk, last)
  for _, view in ipairs(relation.views) do
    local notes = new_notes()
    view:settle(deployment, chunk, notes)
    finish_view(deployment, view, notes)
  end
end

-- likesync__settle_chunk: last relation targets counts ends ids users fields times gains seen
-- lacks_old -> nil
-- Each of the lists is a series of MessagePack values.
function settle.chunk(deployment, args)
  settle_chunk(deployment, args, unpack_chunk(args))
end

-- likesync__settle_pairs: last relation, then for each target: id count n, n users, n times -> nil
-- Release 0.1.0's daemon calls this instead.
function settle.pairs(deployment, args)
  settle_chunk(deployment, args, read_chunk(args))
end

-- Takes the pairs out of an application's own keys, unless it has added them again. In a long
-- backlog that cannot be told, and the resync that follows loads those keys whole.
local function discard_pairs(deployment, relation, chunk)
  for i, id in ipairs(chunk.ids) do
    local known, state = pcall(unsettled.state, deployment, relation, id, chunk.users[i])
    if not known then
      return
    elseif not state then
      views.discard_pair(deployment, relation, id, chunk.users[i])
    end
  end
end

-- likesync__settle_removed_pairs: as likesync__settle_chunk, for what a forget or prune has removed
-- Nobody has asked for these keys, so it corrects those that are cached, and caches no others.
function settle.removed_pairs(deployment, args)
  deployment.keep_ms = 0 -- for this call only
  settle.chunk(deployment, args)
  local relation = deployment.settings.relations[args[2]]
  if relation.app_managed then
    discard_pairs(deployment, relation, unpack_chunk(args))
  end
end

-- likesync__settle_user_pairs: as likesync__settle_chunk, but with a batch's number and no targets
-- With partitions, settles the pairs of this partition's users, whatever their targets' partitions.
function settle.user_pairs(deployment, args)
  local relation = views.bind_relation(deployment, deployment.settings.relations[args[2]])
  local chunk = unpack_chunk(args)
  chunk.newer = {}
  begin_users(deployment, args[1])
  for _, view in ipairs(relation.user_views) do
    local notes = new_notes()
    view:before_settle(deployment, chunk)
    view:settle(deployment, chunk, notes)
    finish_view(deployment, view, notes)
  end
end

-- likesync__settle_removed_user_pairs: the same, for what a forget or prune has removed
function settle.removed_user_pairs(deployment, args)
  deployment.keep_ms = 0 -- for this call only
  settle.user_pairs(deployment, args)
end

-- likesync__settle_users_finish: the numbers of the previous batch and of this one -> nil
-- A partition that has neither has missed a batch, and its users' views are read again.
function settle.finish_users(deployment, args)
  local settled = deployment.users_settled or entries.START
  if settled ~= args[1] and settled ~= args[2] then
    queues.request_resync(deployment.stream, { 'users' })
  end
  redis.call('HSET', deployment.state, 'users_settling', args[2], 'users_settled', args[2])
end

-- likesync__settle_tickets: last, then for each ticket: ticket status user expiry -> nil
function settle.tickets(deployment, args)
  begin(deployment, args[1])
  tickets.settle(deployment, table.remove(args, 1), args)
end

-- likesync__settle_rows: last cache column, then for each row: id field -> nil
function settle.rows(deployment, args)
  begin_users(deployment, args[1])
  cache.update(cache.open(deployment, args[2]), args[3], { unpack(args, 4) })
end

-- likesync__settle_all_rows: last -> nil
-- For a batch that has changed cached rows, and cannot tell which.
function settle.all_rows(deployment, args)
  begin_users(deployment, args[1])
  deployments.invalidate_login_caches(deployment.stream)
end

-- likesync__settle_removal: last forget|prune type id finished unknown copy -> nil
--   finished  0 if a later entry continues the command, else 1
--   unknown   what the removed pairs did not lead to: "keys", "author", or empty for nothing
--   copy      the command's entry, if the other partitions need a copy of it
function settle.removal(deployment, args)
  local last, op, type_name, id, finished, unknown, copy = unpack(args)
  begin(deployment, last)
  if copy then
    forget_copies.add(deployment, id, copy)
  end
  if unknown == 'keys' then
    queues.request_resync(deployment.stream, { type_name .. ' ' .. id })
  elseif unknown == 'author' then
    queues.request_resync(deployment.stream, { 'received' })
  end
  if op == 'forget' then
    import.note_forget(deployment, type_name, id)
  end
  if finished == '1' then
    resync.drop_own_keys(deployment, type_name, id)
    rows.forget(deployment, type_name, id)
  end
end

-- likesync__settle_forgotten: last, then "type id" for each forgotten target or user -> nil
-- Release 0.1.0's daemon calls this instead.
function settle.forgotten(deployment, args)
  begin(deployment, table.remove(args, 1))
  queues.request_resync(deployment.stream, args)
  for _, reason in ipairs(args) do
    rows.forget(deployment, reason:match('^(%S+) (%S+)$'))
  end
end

-- likesync__settle_finish: last, the batch's numbers of entries and of admin commands -> nil
--
-- Also keeps the figures from which the backlog follows without a walk through the stream: how many
-- of the entries ever added are `consumed`, how many of those are `retained` in the stream, and how
-- many of the others are admin commands (`orders`).
function settle.finish(deployment, args)
  local last, state, info = args[1], deployment.state, entries.info(deployment.stream)
  begin(deployment, last)
  history.check_nothing_deleted(deployment, info)
  local before = redis.call('HMGET', state, 'consumed', 'orders')
  local consumed, admin_commands = before[1] + args[2], math.max(before[2] - args[3], 0)
  if info['last-entry'] and info['last-entry'][1] == last then
    consumed, admin_commands = info['entries-added'], 0 -- This also makes up for deleted entries.
  end
  local retained = math.max(consumed - info.removed, 0)
  redis.call('HSET', state, 'settled', last, 'consumed', consumed, 'retained', retained,
    'orders', admin_commands)
  if queues.size(deployment, 'now') > 0 then -- Some fills may have waited for this settle.
    queues.wake_daemon(deployment)
  end
end

return settle
