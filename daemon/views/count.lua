-- The count view: one string key for each target, with the number of its active pairs.
-- views/views.lua lists the operations.
--
-- While the view awaits an import, each count that likesync creates has a marker. A count without
-- one is preexisting: it may include likes that MySQL lacks, so it is moved but never replaced.
local deployments = require('stream.deployment')
local overlay = require('views.overlay')
local queues = require('views.queues')

local count = {}

local small = {} -- the counts of up to four digits, by their text: to parse one costs far more

-- Takes what MGET found, which reads a key of another type as missing. Returns nil unless that is
-- a number. An application's own count can drift below 0, which is read as 0.
local function parse(view, value)
  if not value or #value >= 16 then
    return nil
  elseif value:find('^%d+$') then
    small[value] = #value <= 4 and value + 0 or nil
    return value + 0
  end
  return (view.awaiting_import or view.app_managed) and value:find('^-%d+$') and 0 or nil
end

local function read(view, key)
  return parse(view, redis.call('MGET', key)[1])
end

-- These three are also for views/received.lua.

-- Adds to a count that was just read as `number`, if it is cached, and returns the new one.
-- INCR costs half as much as SET, but fails on someone else's "07".
function count.add(key, number, delta)
  if delta == 1 and number and number > 0 and redis.pcall('INCR', key) == number + 1 then
    return number + 1
  end
  local sum = number and math.max(number + delta, 0)
  if sum ~= number then
    redis.call('SET', key, ('%d'):format(sum), 'KEEPTTL')
  end
  return sum
end

-- Whether the key is a preexisting count that must not be replaced.
function count.is_protected(view, deployment, key)
  return view.awaiting_import
    and redis.call('EXISTS', key) > redis.call('EXISTS', deployment.marker_prefix .. key)
end

-- Replaces a cached count. With `create`, also caches one that is not cached.
-- `ttl_ms` is optional, and takes the place of the view's.
function count.replace(view, deployment, key, number, create, ttl_ms)
  if view.app_managed or not (create or redis.call('EXISTS', key) == 1) then
    return
  elseif count.is_protected(view, deployment, key) then
    return
  end
  ttl_ms = ttl_ms or deployments.ttl_ms(deployment, view.ttl_ms)
  if view.awaiting_import then
    deployments.set_string(deployment.marker_prefix .. key, '1', ttl_ms and ttl_ms + 1)
  end
  deployments.set_string(key, number, ttl_ms)
end

local function keys_of(view, key_ids)
  local prefix, suffix, keys = view.prefix, view.suffix, { unpack(key_ids) }
  for i = 1, #keys do
    keys[i] = prefix .. keys[i] .. suffix
  end
  return keys
end

function count.read_counts(view, _, key_ids)
  local found = #key_ids > 0 and redis.call('MGET', unpack(keys_of(view, key_ids))) or {}
  for i = 1, #found do
    found[i] = small[found[i]] or parse(view, found[i]) or view.app_managed and 0
  end
  return found
end

function count.write(view, _, id, _, _, delta)
  local key = view:key(id)
  return count.add(key, read(view, key), delta)
end

-- A preexisting count is moved by the pairs that changed, so this counts those it includes so far.
function count.before_settle(view, deployment, chunk)
  chunk.active_before = {}
  for t, id in ipairs(view.awaiting_import and not view.app_managed and chunk.targets or {}) do
    if count.is_protected(view, deployment, view:key(id)) then
      local active = 0
      for i = (chunk.ends[t - 1] or 0) + 1, chunk.ends[t] do
        active = active + view:known_state(deployment, id, chunk.users[i])
      end
      chunk.active_before[t] = active
    end
  end
end

local function move_preexisting(view, chunk)
  for t, active_before in pairs(chunk.active_before) do
    local key, delta = view:key(chunk.targets[t]), -active_before
    for i = (chunk.ends[t - 1] or 0) + 1, chunk.ends[t] do
      delta = delta + (chunk.times[i] == '' and 0 or 1)
    end
    count.add(key, read(view, key), delta)
  end
end

-- Takes the targets whose cached count is right, and those counts. Records them as used. If one was
-- not kept warm so far, it may expire soon, so they are all set again.
local function keep_right_counts(view, deployment, ids, texts)
  if queues.keep(deployment, view, ids, deployments.now_ms(deployment)) > 0 then
    for i = 1, #ids do
      count.replace(view, deployment, view:key(ids[i]), texts[i], true)
    end
  end
end

-- The writes have usually left a cached count right. It is set even then if it was 0, and so may
-- have an absent id's short TTL.
function count.settle(view, deployment, chunk, notes)
  if view.app_managed then
    return
  end
  move_preexisting(view, chunk)
  local targets, counts, sums, ends = chunk.targets, chunk.counts, chunk.sums, chunk.ends
  local keys, keeping = keys_of(view, targets), queues.is_keeping(deployment)
  local found, used, right_ids, right_texts = redis.call('MGET', unpack(keys)), notes.used, {}, {}
  for t = 1, #targets do
    local text = counts[t]
    if text ~= '' then
      local pair_count = ends[t] - (ends[t - 1] or 0)
      local has_pairs = pair_count > 0 -- A recount alone caches no new key.
      text = sums[t] == 0 and text or ('%d'):format(math.max(text + sums[t], 0))
      -- The first target may have had further pairs in the call before, so it may have been 0 too.
      if found[t] == text and has_pairs and t > 1 and counts[t] + 0 > pair_count then
        local n = #right_ids + 1
        right_ids[n], right_texts[n] = targets[t], text
      else
        count.replace(view, deployment, keys[t], text, found[t] or has_pairs and keeping)
        used[#used + 1] = has_pairs and targets[t] or nil
      end
    end
  end
  if keeping then
    keep_right_counts(view, deployment, right_ids, right_texts)
  end
end

function count.has_pending(view, deployment, id)
  return overlay.has_target(deployment, view.relation, id)
end

function count.fill_value(view, deployment, id, stored)
  local number = math.max((stored or 0) + overlay.sum(deployment, view.relation, id), 0)
  local ttl_ms = queues.ttl_after_fill(deployment, view, id, not stored and number == 0)
  count.replace(view, deployment, view:key(id), number, true, ttl_ms)
end

-- A key that does not have a number counts as 0.
function count.adjust(view, key_id, delta)
  local key = view:key(key_id)
  local exists = redis.call('EXISTS', key) == 1
  if (exists and not view.awaiting_import) or (not exists and delta ~= '0') then
    if not tonumber(redis.pcall('INCRBY', key, delta)) then
      redis.call('SET', key, delta)
    end
  end
end

function count.after_forget(_, id, targets, users)
  return targets[id] and 'drop' or next(users) and 'refill'
end

function count.inspect_number(view, deployment, key_id)
  local key = view:key(key_id)
  return redis.call('EXISTS', key) == 1
    and not view:has_pending(deployment, key_id)
    and (redis.call('MGET', key)[1] or '?')
end

function count.discard_pair(view, deployment, id)
  if view:is_preexisting(deployment, id) then
    count.add(view:key(id), read(view, view:key(id)), -1)
  end
end

-- A count that is below MySQL's is not imported: an INCR on a key that had expired makes one.
function count.count_to_import(view, deployment, id, stored, dry)
  local relation, number = view.relation, read(view, view:key(id))
  if not number then
    return nil, redis.call('EXISTS', view:key(id)) == 1
  elseif number <= stored then
    return nil
  end
  local changes = dry and {} or overlay.unsettled_changes(deployment, relation, 'by_target', id)

  -- With no counter column to raise, only what the unsettled events cannot explain is reported.
  for _, change in ipairs(relation.counted and {} or changes) do
    stored = stored + change.state
  end
  -- Once the view is adopted, no marker tells likesync's counts from others. But with no write
  -- pending, one of likesync's equals MySQL's.
  local preexisting
  if view.awaiting_import or view.app_managed then
    preexisting = view:is_preexisting(deployment, id)
  else
    preexisting = #changes == 0 and not view:has_pending(deployment, id)
  end
  if number <= stored or not preexisting then
    return nil
  end

  -- The recount takes effect after the unsettled events, so it includes what they will add.
  for _, change in ipairs(view.app_managed and {} or changes) do
    number = number + change.state - view:known_state(deployment, id, change.member)
  end
  return math.max(number, 0)
end

return count
