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
  if small[value] or not value or #value >= 16 then
    return small[value]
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

-- Adds to a cached count that the caller has just read as `number`. Returns the new one.
function count.add(key, number, delta)
  local sum = math.max(number + delta, 0)
  -- INCR is the cheapest, but cannot be trusted with what someone else wrote: "-1", or "07".
  if sum ~= number and not (delta == 1 and redis.pcall('INCR', key) == sum) then
    redis.call('SET', key, sum, 'KEEPTTL')
  end
  return sum
end

function count.read_counts(view, _, key_ids)
  local prefix, suffix, keys = view.prefix, view.suffix, { unpack(key_ids) }
  for i = 1, #keys do
    keys[i] = prefix .. keys[i] .. suffix
  end
  local found = #keys > 0 and redis.call('MGET', unpack(keys)) or {}
  for i = 1, #found do
    found[i] = small[found[i]] or parse(view, found[i]) or view.app_managed and 0
  end
  return found
end

function count.prefetch(view, _, write)
  local slot = #write.keys + 1
  view.slot, write.keys[slot] = slot, view.prefix .. write.id .. view.suffix
end

function count.write(view, _, write)
  local value = write.values[view.slot]
  local number = small[value] or parse(view, value)
  return number and count.add(write.keys[view.slot], number, write.delta)
end

-- A preexisting count is moved by the pairs that changed, so this counts those it includes so far.
function count.before_settle(view, deployment, target)
  target.active_before = false
  if view.awaiting_import and not view.app_managed then
    if count.is_protected(view, deployment, view:key(target.id)) then
      target.active_before = 0
      for _, user in ipairs(target.users) do
        target.active_before = target.active_before + view:known_state(deployment, target.id, user)
      end
    end
  end
end

function count.settle(view, deployment, target, notes)
  local key, number = view.prefix .. target.id .. view.suffix, target.count
  local preexisting = target.active_before and read(view, key)
  if preexisting then
    local delta = -target.active_before
    for _, time in ipairs(target.times) do
      delta = delta + (time == '' and 0 or 1)
    end
    count.add(key, preexisting, delta)
  end
  if number ~= '' then
    local has_pairs = #target.users > 0 -- A recount alone brings no key into the cache.
    number = target.pending_sum == 0 and number or math.max(number + target.pending_sum, 0)
    count.replace(view, deployment, key, number, has_pairs and queues.is_keeping(deployment))
    notes.used[#notes.used + 1] = has_pairs and target.id or nil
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
  local number = read(view, view:key(id))
  if number and view:is_preexisting(deployment, id) then
    count.add(view:key(id), number, -1)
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
