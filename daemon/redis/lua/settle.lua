-- Brings the cache in line with a batch that MySQL has committed.
--
-- A batch takes several short calls, each with the batch's last entry as its first argument. The
-- first call records that entry as `settling`, and finish records it as `settled`. Every value is
-- absolute, so a new leader can repeat a settle that was cut short.
local counts = require('counts')
local entries = require('entries')
local flags = require('flags')
local history = require('history')
local overlay = require('overlay')
local queues = require('queues')
local recent = require('recent')
local resync = require('resync')
local sets = require('sets')

local settle = {}

local function begin(site, last)
  if last == site.settling and last ~= site.settled then
    return
  end
  if not entries.before(site.settling, last) then
    error('DEPOSED settling ' .. last .. ' would take the cache back from ' .. site.settling, 0)
  end
  redis.call('HSET', site.state, 'settling', last)
end

-- Drops the pending writes that the batch covers. A newer one stays, is measured against the
-- committed state from now on, and replaces that in `changes`. Returns the target's remaining sum.
local function settle_overlay(site, relation, id, users, changes, last)
  return overlay.revise(site, relation, id, users, function(i, write)
    if not entries.before(last, write.entry) then
      return nil
    end
    local change = changes[i]
    write.delta = write.state - change.state
    if write.renewed or change.state == 0 then
      change.since = write.since
    end
    change.state = write.state
    return write
  end)
end

-- Collects the subjects of one call by view, so that each list costs one Redis command.
local function note(lists, view, subject)
  local list = lists[view] or {}
  lists[view], list[#list + 1] = list, subject
end

local function settle_set(site, view, subject, changes, notes)
  local size, foreign = sets.change(site, view, subject, changes)
  if foreign or view.owned then
    return
  end
  note(notes.named, view, subject)
  if not size then
    note(notes.missing, view, subject)
  end
end

local function settle_target(site, relation, target, last, notes)
  local id, changes, keep = target.id, target.changes, recent.keeping(site)
  local sum = settle_overlay(site, relation, id, target.users, changes, last)
  for _, change in ipairs(changes) do
    local user = change.member
    if relation.flag and not relation.owned then
      flags.put(site, relation.flag, id, user, change.state, keep)
      note(change.state == 1 and notes.named or notes.gone, relation.flag, id .. ' ' .. user)
    end
    if relation.by_user then
      local mirrored = { member = id, state = change.state, since = change.since, renewed = true }
      settle_set(site, relation.by_user, user, { mirrored }, notes)
    end
  end
  local named = #changes > 0 -- A recount alone brings no key into the cache.
  if relation.by_target and named then
    settle_set(site, relation.by_target, id, changes, notes)
  end
  if relation.count and target.count then
    counts.put(site, relation.count, id, target.count + sum, keep and named)
    if named then
      note(notes.named, relation.count, id)
    end
  end
end

local function apply_notes(site, notes)
  for view, subjects in pairs(notes.named) do
    recent.named_by_event(site, view, subjects)
  end
  for view, subjects in pairs(notes.gone) do
    recent.forget(site, view, subjects)
  end
  for view, subjects in pairs(recent.keeping(site) and notes.missing or {}) do
    queues.add(site, 'soon', view, subjects)
  end
end

-- last relation, then for each target: id count n, and n times: user since.
-- `count` is empty unless these are the target's last pairs. `since` is empty if there is no row.
function settle.pairs(site, args)
  local last, relation = args[1], site.settings.relations[args[2]]
  begin(site, last)
  local notes, at = { named = {}, gone = {}, missing = {} }, 3
  while at <= #args do
    local target = { id = args[at], count = tonumber(args[at + 1]), users = {}, changes = {} }
    local n = tonumber(args[at + 2])
    for i = 1, n do
      local user, since = args[at + 1 + 2 * i], args[at + 2 + 2 * i]
      local state = since == '' and 0 or 1
      target.users[i] = user
      target.changes[i] = { member = user, state = state, since = since, renewed = true }
    end
    settle_target(site, relation, target, last, notes)
    at = at + 3 + 2 * n
  end
  apply_notes(site, notes)
end

-- last author... -> for each, 1 if their likes received are cached, and so must be read again.
-- No fill can cache another before finish.
function settle.authors(site, args)
  begin(site, args[1])
  local view, cached = site.settings.received, {}
  local notes = { named = {}, gone = {}, missing = {} }
  for i = 2, #args do
    note(notes.named, view, args[i])
    cached[i - 1] = counts.get(view, args[i]) and 1 or 0
    if cached[i - 1] == 0 then
      note(notes.missing, view, args[i])
    end
  end
  apply_notes(site, notes)
  return cached
end

-- last, then for each author: user count
function settle.received(site, args)
  begin(site, args[1])
  for i = 2, #args, 2 do
    counts.put(site, site.settings.received, args[i], tonumber(args[i + 1]), true)
  end
end

-- last, then "type id" for each target or user whose rows were removed
function settle.forgotten(site, args)
  begin(site, table.remove(args, 1))
  resync.ask(site, args)
end

-- last entries orders
--
-- Also keeps the figures from which the backlog follows without a walk through the stream: how many
-- of the entries ever added are `consumed`, how many of those are `retained`, and how many of the
-- others are `orders`.
function settle.finish(site, args)
  local last, info = args[1], entries.info(site.stream)
  begin(site, last)
  history.refuse_hole(site, info)
  local before = redis.call('HMGET', site.state, 'consumed', 'orders')
  local consumed, orders = before[1] + args[2], math.max(before[2] - args[3], 0)
  if info['last-entry'] and info['last-entry'][1] == last then
    consumed, orders = info['entries-added'], 0 -- also makes up for entries that someone deleted
  end
  local retained = math.max(info.length - (info['entries-added'] - consumed), 0)
  redis.call('HSET', site.state, 'settled', last, 'consumed', consumed, 'retained', retained)
  redis.call('HSET', site.state, 'orders', orders)
end

return settle
