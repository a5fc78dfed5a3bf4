-- A shortcut for the usual like, unlike or toggle: a valid call on a relation that has integer ids,
-- a flag and a count, and no other view. It has the same effect as api/writes.lua, for less of
-- Redis's time, which sets how many likes a second one Redis can take.
--
-- It takes the relation's summary (api/summaries.lua) in place of the settings. It is one function
-- that makes few tables and strings, because the EVAL script defines everything in every call.
--
-- Most calls check neither the summary's version nor the backlog. A call that does check them sets
-- the key "<stream>:checked" to that version, for less time than Redis would need to fill the
-- backlog. Later calls read that key together with their flag and count.

-- These do not exist while a library loads, so this module is first required by a call.
local call, try_call, find, unpack = redis.call, redis.pcall, string.find, unpack

local TWO_IDS = '^[1-9][0-9]* [1-9][0-9]*$' -- quicker than %d
local ENTRIES_PER_MS = 10000 -- far more than any Redis can append
local CHECKED_MAX_MS = 1000

-- Returns the reply. For any call that is not usual, it returns nil and has written nothing.
-- A `state` of nil asks for the opposite of the pair's.
return function(summary, stream, verb, state, id, user)
  local version, checked_key, type_name, limit, id_digits, user_digits, count_head, count_tail,
    queued, flag_head, infix, flag_tail, user_first, ttl_ms, no_ttl_ms, marker_head, pending_key =
    unpack(summary)
  local flag_key = flag_head .. (user_first and user or id) .. infix .. (user_first and id or user)
    .. flag_tail
  local marker_key, count_key = marker_head .. flag_key, count_head .. id .. count_tail
  -- An ACL may refuse the keys of a summary that is out of date.
  local found = try_call('MGET', flag_key, marker_key, count_key, checked_key)
  local to_check = found[4] ~= version and call('HMGET', stream .. ':state', 'version', 'retained')
  if to_check and (found.err or to_check[1] ~= version) then
    summary.is_stale = true
    return nil
  end

  local flag, marker, count, pair = found[1], found[2], found[3], id .. ' ' .. user
  local cached = flag == '1' and 1 or marker and 0 or nil
  state = state or count and cached and 1 - cached
  if not state or #id > id_digits or #user > user_digits or not find(pair, TWO_IDS)
    or flag and flag ~= '1'
    or count and count ~= '0' and not (#count < 16 and find(count, '^[1-9]%d*$'))
    or not (count or queued)
  then
    return nil
  end
  if to_check then
    local room = limit - call('XLEN', stream) + (to_check[2] or 0)
    if room <= 0 then
      return nil
    elseif room >= ENTRIES_PER_MS then
      local for_ms = math.min(math.floor(room / ENTRIES_PER_MS), CHECKED_MAX_MS)
      call('SET', checked_key, version, 'PX', for_ms)
    end
  end

  local entry
  if state == 1 and flag then -- a repeat: see api/writes.lua
    entry = call('XADD', stream, '*', 'op', verb, 'type', type_name, 'id', id, 'user', user,
      'likesync_repeat', '1')
  else
    entry = call('XADD', stream, '*', 'op', state == 1 and verb or 'un' .. verb,
      'type', type_name, 'id', id, 'user', user)
  end
  local before, delta = cached, 1
  if state == 1 and not flag and call('HSETNX', pending_key, pair, entry) == 1 then
    call('HINCRBY', pending_key, id, '100000001') -- a simple write: see views/pending.lua
  else
    before, delta = require('views.pending').add(pending_key, id, pair, state, entry, cached)
  end

  local key = flag_key
  if state == 0 then
    key, ttl_ms = marker_key, no_ttl_ms
  end
  if state == 1 and marker or state == 0 and flag then
    call('DEL', state == 1 and marker_key or flag_key)
  end
  if ttl_ms == '0' then
    call('SET', key, '1')
  else
    call('SET', key, '1', 'PX', ttl_ms)
  end

  if count and delta == 1 then
    count = call('INCR', count_key)
  elseif count then
    count = math.max(count + delta, 0)
    call('SET', count_key, ('%d'):format(count), 'KEEPTTL')
  elseif delta == 0 then -- See request_count in api/writes.lua.
    call('SADD', stream .. ':queue:soon', queued .. id)
  end
  -- A new table for the reply would add 3% to the call.
  found[1], found[2], found[3], found[4] = state, count, before and delta * delta or false, nil
  return found
end
