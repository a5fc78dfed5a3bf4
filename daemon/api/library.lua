-- The entry point of the Redis function library: registers every function. Each declares the stream
-- as its one key. The comment above a module's function gives its arguments and its reply.
--
-- While a library loads, Redis offers `redis.register_function` and nothing else, not even ipairs.
-- So the modules that are required here only define things.
local continuation = require('flush.continuation')
local dead_letters = require('repair.dead_letters')
local deployments = require('stream.deployment')
local detach = require('adopt.detach')
local election = require('leader.election')
local entries = require('stream.entries')
local feed = require('flush.feed')
local fill = require('fill.fill')
local forget_copies = require('flush.forget_copies')
local functions = require('api.functions')
local halt = require('leader.halt')
local history = require('leader.history')
local import = require('adopt.import')
local keep_warm = require('fill.keep_warm')
local permissions = require('check.permissions')
local reconcile_keys = require('repair.reconcile_keys')
local resync = require('fill.resync')
local retention = require('stream.retention')
local settle = require('flush.settle')
local summaries = require('api.summaries')

-- Only new events are refused when Redis is full. Everything else serves readers or frees memory.
local UNLESS_FULL, ALWAYS = {}, { 'allow-oom' }
local READ_ONLY = { 'no-writes' }
local FLAGS = { event = UNLESS_FULL, grow = UNLESS_FULL, cache = ALWAYS, read = READ_ONLY }

-- The functions that a full Redis allows, by name, for api/library_script.lua.
local always_allowed = {}

-- Once its summary is remembered, a usual like goes straight to its shortcut. With partitions it
-- first needs the checks of functions.call.
local function with_shortcut(run, state)
  local recall, usual_write = summaries.recall, nil
  return function(keys, args)
    usual_write = usual_write or require('api.usual_write')
    local stream = keys[1]
    local summary = #keys == 1 and #args == 3 and recall(stream, 'like', args[1])
    return summary and not summary.is_partitioned
        and usual_write(summary, stream, 'like', state, args[2], args[3])
      or functions.call(run, keys, args)
  end
end

local function register(name, flags, run)
  local state = name == 'like' and 1 or name == 'unlike' and 0 or nil
  local callback = (state or name == 'toggle') and with_shortcut(run, state)
    or function(keys, args)
      return functions.call(run, keys, args)
    end
  name = 'likesync_' .. name
  always_allowed[name] = flags ~= UNLESS_FULL and callback
  if redis.register_function then -- A script lacks it.
    redis.register_function({ function_name = name, callback = callback, flags = flags })
  end
end

for at = 1, #functions.ROWS, functions.COLUMNS do
  local run, access = functions.bind(at)
  register(functions.ROWS[at], FLAGS[access], run)
end

-- The rest, named likesync__*, is for the program itself. Deployments of several releases share the
-- newest library, so these too keep their names, arguments and replies.

-- Runs with the stream's name, and works before the stream has settings.
local function on_stream(name, run)
  register('_' .. name, ALWAYS, run)
end

-- Runs with the deployment, for commands such as `likesync import`.
local function for_admin(name, run, flags)
  register('_' .. name, flags or ALWAYS, function(stream, args)
    return run(deployments.open_with_positions(stream), args)
  end)
end

-- Takes the leader's term before its other arguments, and fails with DEPOSED if that has ended.
local function for_leader(name, run)
  on_stream(name, function(stream, args)
    return run(deployments.open_with_positions(stream, table.remove(args, 1) or ''), args)
  end)
end

-- likesync__version: -> [revision, digest of the source]
on_stream('version', function()
  return { LIBRARY_REVISION, LIBRARY_DIGEST }
end)
register('_missing_rules', READ_ONLY, permissions.missing_rules)
on_stream('lease', election.lease)
on_stream('configure', election.configure)
on_stream('has_settings', election.has_settings)
on_stream('claim', election.claim)
on_stream('read_adoption', election.read_adoption)
on_stream('standing', history.stream_state)
on_stream('find_entry', history.find_entry)
on_stream('halt', halt.begin)
on_stream('recall_halt', halt.read_or_restore)
on_stream('resume', halt.resume)
on_stream('note_recovery', halt.note_recovery)
on_stream('finish_redo', halt.finish_redo)
on_stream('append_changes', feed.append)
on_stream('detach', detach.remove_stream)

for_admin('note_restart', history.note_restart)
for_admin('request', fill.request)
for_admin('order', entries.append_admin_commands)
for_admin('ask_resync', resync.request)
for_admin('inspect_pairs', reconcile_keys.inspect_pairs)
for_admin('inspect_numbers', reconcile_keys.inspect_numbers)
for_admin('inspect_existence', reconcile_keys.inspect_existence)
for_admin('note_reconcile', reconcile_keys.note_result)
for_admin('retry', dead_letters.retry, UNLESS_FULL)
for_admin('find_foreign', election.find_preexisting)
for_admin('publish_adoption', election.publish_adoption)
for_admin('import_pairs', import.pairs, UNLESS_FULL)
for_admin('import_counts', import.counts, UNLESS_FULL)
for_admin('import_finish', import.finish)

for_leader('check', election.check)
for_leader('poll', election.poll)
for_leader('trim', retention.trim)
for_leader('settle_pairs', settle.pairs)
for_leader('settle_chunk', settle.chunk)
for_leader('settle_authors', settle.authors)
for_leader('settle_author_changes', settle.author_changes)
for_leader('settle_received', settle.received)
for_leader('settle_user_pairs', settle.user_pairs)
for_leader('settle_removed_user_pairs', settle.removed_user_pairs)
for_leader('settle_users_finish', settle.finish_users)
for_leader('settle_tickets', settle.tickets)
for_leader('settle_rows', settle.rows)
for_leader('settle_all_rows', settle.all_rows)
for_leader('settle_removed_pairs', settle.removed_pairs)
for_leader('settle_removal', settle.removal)
for_leader('continue_removal', continuation.append)
for_leader('forget_copies', forget_copies.next)
for_leader('append_forget_copy', forget_copies.append)
for_leader('settle_forgotten', settle.forgotten)
for_leader('settle_finish', settle.finish)
for_leader('wanted', fill.queued_keys)
for_leader('discard', fill.discard)
for_leader('fill_values', fill.values)
for_leader('fill_members', fill.members)
for_leader('asked', fill.queued_rows)
for_leader('fill_rows', fill.rows)
for_leader('fill_tickets', fill.tickets)
for_leader('adjust', fill.adjust)
for_leader('expired', keep_warm.expired)
for_leader('sweep', keep_warm.scan)
for_leader('begin_resync', resync.begin)
for_leader('find_overlays', resync.find_overlays)
for_leader('clean_overlay', resync.clean_overlay)
for_leader('visit', resync.visit)
for_leader('finish_resync', resync.finish)

return always_allowed
