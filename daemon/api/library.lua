-- Registers the library's functions. Each declares the stream as its one key.
local adoption = require('adopt.import')
local api = require('api.functions')
local fill = require('fill.fill')
local halt = require('leader.halt')
local history = require('leader.history')
local inspect = require('repair.reconcile_keys')
local leader = require('leader.election')
local orders = require('stream.admin_commands')
local resync = require('fill.resync')
local retry = require('repair.dead_letters')
local settle = require('flush.settle')
local sites = require('stream.deployment')
local upkeep = require('fill.keep_warm')

-- Only new events are refused when Redis is full. Everything else serves readers or frees memory.
local UNLESS_FULL, ALWAYS = { 'no-cluster' }, { 'no-cluster', 'allow-oom' }

local function register(name, flags, run)
  local function callback(declared, args)
    return api.answer(run, declared, args)
  end
  name = 'likesync_' .. name
  redis.register_function({ function_name = name, callback = callback, flags = flags })
end

for i = 1, #api.functions do
  local entry = api.functions[i]
  register(entry.name, entry.grows and UNLESS_FULL or ALWAYS, api.bind(entry))
end

-- The rest is the daemon's. Deployments of several releases share the newest library, so these keep
-- their arguments and replies too.
local function internal(name, run)
  register('_' .. name, ALWAYS, run)
end

-- For the tools, which need no term.
local function tool(name, run, flags)
  register('_' .. name, flags or ALWAYS, function(stream, args)
    return run(sites.open_positioned(stream), args)
  end)
end

-- Takes the leader's term as its first argument.
local function fenced(name, run)
  internal(name, function(stream, args)
    return run(sites.open_positioned(stream, table.remove(args, 1) or ''), args)
  end)
end

internal('version', function()
  return { LIBRARY_REVISION, LIBRARY_DIGEST }
end)
internal('lease', leader.lease)
internal('configure', leader.configure)
internal('has_settings', leader.has_settings)
internal('standing', history.standing)
internal('find_entry', history.find_entry)
internal('claim', leader.claim)
internal('halt', halt.begin)
internal('recall_halt', halt.recall)
internal('resume', halt.resume)
internal('note_recovery', halt.note_recovery)
internal('finish_redo', halt.finish_redo)
internal('read_adoption', adoption.read)

tool('request', fill.request)
tool('order', orders.add)
tool('ask_resync', resync.ask)
tool('inspect_pairs', inspect.pairs)
tool('inspect_numbers', inspect.numbers)
tool('inspect_existence', inspect.existence)
tool('note_reconcile', inspect.note_reconcile)
tool('retry', retry.append, UNLESS_FULL)
tool('find_foreign', adoption.find_foreign)
tool('publish_adoption', adoption.publish)
tool('import_pairs', adoption.import_pairs, UNLESS_FULL)
tool('import_counts', adoption.import_counts, UNLESS_FULL)

fenced('check', leader.check)
fenced('trim', leader.trim)
fenced('settle_pairs', settle.pairs)
fenced('settle_authors', settle.authors)
fenced('settle_received', settle.received)
fenced('settle_tickets', settle.tickets)
fenced('settle_forgotten', settle.forgotten)
fenced('settle_finish', settle.finish)
fenced('wanted', fill.wanted)
fenced('discard', fill.discard)
fenced('fill_values', fill.values)
fenced('fill_members', fill.members)
fenced('asked', fill.asked)
fenced('fill_rows', fill.rows)
fenced('fill_tickets', fill.tickets)
fenced('adjust', fill.adjust)
fenced('expired', upkeep.expired)
fenced('sweep', upkeep.sweep)
fenced('begin_resync', resync.begin)
fenced('find_overlays', resync.find_overlays)
fenced('clean_overlay', resync.clean_overlay)
fenced('visit', resync.visit)
fenced('finish_resync', resync.finish)
