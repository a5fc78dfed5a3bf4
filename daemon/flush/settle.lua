-- Brings the cache in line with a batch that MySQL has committed.
--
-- A batch takes several short calls, each with the batch's last entry as its first argument. The
-- first call records that entry as `settling`, and finish records it as `settled`. Authors come
-- first, and then pairs. A new leader can repeat a settle that was cut short, since it sends only
-- absolute values.
local caches = require('login.cache')
local counts = require('views.count')
local entries = require('stream.entries')
local flags = require('views.flag')
local held = require('views.held')
local history = require('leader.history')
local ledger = require('login.ticket_history')
local overlay = require('views.overlay')
local queues = require('views.queues')
local recent = require('views.recent')
local resync = require('fill.resync')
local rows = require('login.rows')
local sets = require('views.set')
local sites = require('stream.deployment')
local ticket_states = require('login.ticket_states')

local settle = {}

local function begin(site, last)
  if last == site.settling and last ~= site.settled then
    return
  end
  if not entries.before(site.settling, last) then
    error('DEPOSED settling ' .. last .. ' would take the cache back from ' .. site.settling, 0)
  end
  redis.call('HSET', site.state, 'settling', last, 'fillable', '')
end

-- What one call has to note for one view, so that each list costs one Redis command.
local function new_notes(view)
  return view and not view.owned and { named = {}, gone = {}, missing = {} }
end

local function note(list, subject)
  list[#list + 1] = subject
end

local function apply_notes(site, view, notes)
  if notes then
    recent.named_by_event(site, view, notes.named)
    recent.forget(site, view, notes.gone)
    queues.add(site, 'soon', view, recent.keeping(site) and notes.missing or {})
  end
end

-- last, then for each author: user gain -> for each, 1 if their likes received must be read again
--
-- A gain is what the batch added to them. It is empty unless this leader has just committed the
-- batch: then no earlier call can have added it, and no fill has included it.
function settle.authors(site, args)
  begin(site, args[1])
  local view, authors, unknown = site.settings.received, {}, {}
  for i = 2, #args, 2 do
    authors[i / 2] = args[i]
  end
  local notes = { named = authors, gone = {}, missing = {} }
  for i, count in ipairs(counts.get_all(view, authors)) do
    local gain = args[2 * i + 1]
    unknown[i] = count and gain == '' and 1 or 0
    if not count then
      note(notes.missing, authors[i])
    elseif gain ~= '' and not counts.is_foreign(site, view, authors[i]) then
      counts.add(view, authors[i], count, tonumber(gain))
    end
  end
  apply_notes(site, view, notes)
  return unknown
end

-- last, then for each author: user count
function settle.received(site, args)
  begin(site, args[1])
  for i = 2, #args, 2 do
    counts.put(site, site.settings.received, args[i], args[i + 1], true)
  end
end

local function settle_set(site, view, subject, changes, notes)
  local size, foreign = sets.change(site, view, subject, changes)
  if notes and not foreign then
    note(notes.named, subject)
    if not size then
      note(notes.missing, subject)
    end
  end
end

local function change_of(member, since)
  return { member = member, state = since == '' and 0 or 1, since = since, renewed = true }
end

local function settle_sets(site, relation, id, users, times, notes)
  for i = 1, relation.by_user and #users or 0 do
    settle_set(site, relation.by_user, users[i], { change_of(id, times[i]) }, notes.by_user)
  end
  if relation.by_target and #users > 0 then
    local changes = {}
    for i, user in ipairs(users) do
      changes[i] = change_of(user, times[i])
    end
    settle_set(site, relation.by_target, id, changes, notes.by_target)
  end
end

-- A usual write has set its flag already, so that only needs a look later, with all the others.
local function settle_flags(site, view, id, users, times, usual, notes)
  local keep = recent.keeping(site) or view.held -- A held count goes by the flags.
  local named, written = notes.flag.named, notes.written
  for i = 1, #users do
    local user = users[i]
    if times[i] == '' then
      flags.put(site, view, id, user, 0, keep)
      note(notes.flag.gone, id .. ' ' .. user)
    else
      named[#named + 1] = id .. ' ' .. user
      if not usual[i] then
        flags.put(site, view, id, user, 1, keep)
      elseif keep then
        written.ids[#written.ids + 1], written.users[#written.users + 1] = id, user
      end
    end
  end
end

-- last relation, then for each target: id count n, n users, and the time of each.
-- `count` is empty unless these are the target's last pairs. A time is empty if there is no row.
function settle.pairs(site, args)
  local last, relation = args[1], site.settings.relations[args[2]]
  begin(site, last)
  redis.call('HSET', site.state, 'fillable', last) -- The authors are done: see fill.lua.
  local covers, keep = entries.up_to(last), recent.keeping(site)
  local notes = { written = { ids = {}, users = {} } }
  for _, kind in ipairs(sites.VIEW_KINDS) do
    notes[kind] = new_notes(relation[kind])
  end

  local at = 3
  while at <= #args do
    local id, count, n = args[at], args[at + 1], tonumber(args[at + 2])
    local users = { unpack(args, at + 3, at + 2 + n) }
    local times = { unpack(args, at + 3 + n, at + 2 + 2 * n) }
    local share = held.share(site, relation, id, users)
    local sum, usual = overlay.settle(site, relation, id, users, times, covers)
    if share then
      held.move_count(relation.count, id, share, times)
    end
    if notes.flag then
      settle_flags(site, relation.flag, id, users, times, usual, notes)
    end
    settle_sets(site, relation, id, users, times, notes)
    if notes.count and count ~= '' then -- A recount alone brings no key into the cache.
      count = sum == 0 and count or math.max(count + sum, 0)
      counts.put(site, relation.count, id, count, keep and n > 0)
      if n > 0 then
        note(notes.count.named, id)
      end
    end
    at = at + 3 + 2 * n
  end

  flags.restore(site, relation.flag, notes.written.ids, notes.written.users)
  for _, kind in ipairs(sites.VIEW_KINDS) do
    apply_notes(site, relation[kind], notes[kind])
  end
end

-- last, then for each ticket: ticket status user expiry
function settle.tickets(site, args)
  begin(site, args[1])
  local cache = caches.open(site, 'ticket')
  for i = 2, #args, 4 do
    ticket_states.put(cache, unpack(args, i, i + 3))
    ticket_states.settle(site, args[i], args[1])
  end
  ledger.prune(site)
end

-- last, then "type id" for each target or user whose rows were removed
function settle.forgotten(site, args)
  begin(site, table.remove(args, 1))
  resync.ask(site, args)
  for _, reason in ipairs(args) do
    rows.forget(site, reason:match('^(%S+) (%S+)$'))
  end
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
  if queues.size(site, 'now') > 0 then -- Some may have waited for this.
    queues.ring(site)
  end
end

return settle
