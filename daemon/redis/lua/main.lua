-- The library's functions. Each declares the stream as its one key.
--
-- While a library loads, Redis offers `redis.register_function` and nothing else, not even ipairs.
local adoption = require('adoption')
local fill = require('fill')
local halt = require('halt')
local history = require('history')
local inspect = require('inspect')
local leader = require('leader')
local orders = require('orders')
local reads = require('reads')
local resync = require('resync')
local retry = require('retry')
local settle = require('settle')
local sites = require('sites')
local upkeep = require('upkeep')
local writes = require('writes')

-- Only new events are refused when Redis is full. Everything else serves readers or frees memory.
local UNLESS_FULL, ALWAYS = { 'no-cluster' }, { 'no-cluster', 'allow-oom' }

local function register(name, flags, run)
  local function callback(declared, args)
    if #declared ~= 1 then
      return redis.error_reply('INVALID keys: declare the stream as the one key')
    end
    local ok, result = pcall(run, declared[1], args)
    if ok then
      return result
    end
    return redis.error_reply(type(result) == 'table' and result.err or result)
  end
  name = 'likesync_' .. name
  redis.register_function({ function_name = name, callback = callback, flags = flags })
end

-- Without a verb of its own, a function takes the verb as its first argument.
local function public(name, flags, run, verb)
  register(name, flags, function(stream, args)
    return run(sites.open(stream), verb or table.remove(args, 1), args)
  end)
end

public('like', UNLESS_FULL, writes.add, 'like')
public('unlike', UNLESS_FULL, writes.remove, 'like')
public('toggle', UNLESS_FULL, writes.flip, 'like')
public('likes', ALWAYS, reads.states, 'like')
public('received', ALWAYS, reads.received, 'like')

public('follow', UNLESS_FULL, writes.add, 'follow')
public('unfollow', UNLESS_FULL, writes.remove, 'follow')
public('follows', ALWAYS, reads.states, 'follow')
public('followers', ALWAYS, reads.users, 'follow')
public('followees', ALWAYS, reads.targets, 'follow')

public('add', UNLESS_FULL, writes.add)
public('remove', UNLESS_FULL, writes.remove)
public('flip', UNLESS_FULL, writes.flip)
public('states', ALWAYS, reads.states)
public('users', ALWAYS, reads.users)
public('targets', ALWAYS, reads.targets)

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
fenced('settle_forgotten', settle.forgotten)
fenced('settle_finish', settle.finish)
fenced('wanted', fill.wanted)
fenced('discard', fill.discard)
fenced('fill_values', fill.values)
fenced('fill_members', fill.members)
fenced('adjust', fill.adjust)
fenced('expired', upkeep.expired)
fenced('sweep', upkeep.sweep)
fenced('begin_resync', resync.begin)
fenced('find_overlays', resync.find_overlays)
fenced('clean_overlay', resync.clean_overlay)
fenced('visit', resync.visit)
fenced('finish_resync', resync.finish)
