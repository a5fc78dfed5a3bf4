-- The function writes that are not settled yet.
--
-- Each target has a hash from user to that pair's pending write:
--   state    1 or 0, after the latest write
--   entry    that write's stream id
--   delta    what the pair's writes added to the count
--   since    when the pair came to hold, in epoch ms
--   renewed  whether an undo came before that, so that `since` replaces a stored time
-- One more field holds the sum of the deltas. A relation with a by_user view also has a set of
-- ids for each user, to find the same writes from that side.
local entries = require('entries')
local keys = require('keys')

local overlay = {}

local SUM = ' sum' -- no id has a space
local SCAN_COUNT = 250

local function encode(write)
  local renewed = write.renewed and 1 or 0
  return table.concat({ write.state, write.entry, write.delta, write.since, renewed }, ' ')
end

local function decode(text)
  if not text then
    return nil
  end
  local state, entry, delta, since, renewed = text:match('^(%d) (%S+) (%S+) (%d+) (%d)$')
  return {
    state = tonumber(state),
    entry = entry,
    delta = tonumber(delta),
    since = since,
    renewed = renewed == '1',
  }
end

function overlay.get(site, relation, id, user)
  return decode(redis.call('HGET', keys.overlay(site, relation, id), user))
end

function overlay.has_target(site, relation, id)
  return redis.call('EXISTS', keys.overlay(site, relation, id)) == 1
end

function overlay.sum(site, relation, id)
  return tonumber(redis.call('HGET', keys.overlay(site, relation, id), SUM)) or 0
end

-- Notes a write, which follows the pair's `earlier` pending one, if any. Returns the pending write.
function overlay.add(site, relation, id, user, earlier, state, entry, delta)
  local write = { state = state, entry = entry, delta = delta, since = entries.time_ms(entry) }
  write.renewed = state == 0
  if earlier then
    write.delta = earlier.delta + delta
    write.renewed = write.renewed or earlier.renewed
    if earlier.state == 1 then
      write.since = earlier.since
    end
  elseif relation.by_user then
    redis.call('SADD', keys.overlay_by_user(site, relation, user), id)
  end
  local key = keys.overlay(site, relation, id)
  redis.call('HSET', key, user, encode(write))
  if delta ~= 0 then
    redis.call('HINCRBY', key, SUM, delta)
  end
  return write
end

-- Shows `revise(i, write)` the pending write of each users[i] that has one. It returns the write to
-- keep, or nil to drop it. Returns the target's remaining sum.
function overlay.revise(site, relation, id, users, revise)
  local key = keys.overlay(site, relation, id)
  local found = redis.call('HMGET', key, SUM, unpack(users))
  local sum, dropped = tonumber(found[1]) or 0, {}
  for i, user in ipairs(users) do
    local write = decode(found[i + 1])
    if write then
      sum = sum - write.delta
      write = revise(i, write)
      if write then
        sum = sum + write.delta
        redis.call('HSET', key, user, encode(write))
      else
        dropped[#dropped + 1] = user
        if relation.by_user then
          redis.call('SREM', keys.overlay_by_user(site, relation, user), id)
        end
      end
    end
  end
  if sum ~= 0 then
    redis.call('HSET', key, SUM, sum)
  elseif found[1] then
    dropped[#dropped + 1] = SUM
  end
  if #dropped > 0 then
    redis.call('HDEL', key, unpack(dropped))
  end
  return sum
end

-- One step through a target's pending writes. Returns the next cursor, and writes by user.
function overlay.scan_target(site, relation, id, cursor)
  local page = redis.call('HSCAN', keys.overlay(site, relation, id), cursor, 'COUNT', SCAN_COUNT)
  local fields, writes = page[2], {}
  for i = 1, #fields, 2 do
    if fields[i] ~= SUM then
      writes[fields[i]] = decode(fields[i + 1])
    end
  end
  return page[1], writes
end

-- One step through a user's pending writes. Returns the next cursor, and writes by id.
function overlay.scan_user(site, relation, user, cursor)
  local key = keys.overlay_by_user(site, relation, user)
  local page, writes = redis.call('SSCAN', key, cursor, 'COUNT', SCAN_COUNT), {}
  for _, id in ipairs(page[2]) do
    writes[id] = overlay.get(site, relation, id, user)
  end
  return page[1], writes
end

return overlay
