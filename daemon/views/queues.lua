-- The keys that wait for a fill, each as "<view> <subject>". A queue is a set, and an item stays in
-- it until it is filled, so a crowd that asks for one key causes one query.
--   now   a caller waits for it, or it has just expired
--   soon  it is kept in the cache, and is missing or about to expire
--   bulk  `warm` or a resync wants it read again
local keys = require('stream.keys')

local queues = {}

local NAMES = { 'now', 'soon', 'bulk' }
local NOW_LIMIT = 100000 -- while no daemon runs, readers must not fill Redis

local function items(view, subjects)
  local result = {}
  for i, subject in ipairs(subjects) do
    result[i] = view.name .. ' ' .. subject
  end
  return unpack(result)
end

-- Returns how many of the subjects were not waiting yet.
function queues.add(site, name, view, subjects)
  return #subjects > 0 and redis.call('SADD', keys.queue(site, name), items(view, subjects)) or 0
end

function queues.ring(site)
  redis.pcall('PUBLISH', keys.bell(site), '') -- without it, the daemon looks within a flush
end

-- Asks for a refill now. Returns false if the queue is full: the next call will ask again.
function queues.ask(site, view, subject)
  local waiting = redis.call('SCARD', keys.queue(site, 'now'))
  if waiting >= NOW_LIMIT then
    return false
  end
  if queues.add(site, 'now', view, { subject }) > 0 and waiting == 0 then
    queues.ring(site)
  end
  return true
end

function queues.remove(site, view, subjects)
  for _, name in ipairs(#subjects > 0 and NAMES or {}) do
    redis.call('SREM', keys.queue(site, name), items(view, subjects))
  end
end

function queues.peek(site, name, count)
  return redis.call('SRANDMEMBER', keys.queue(site, name), count)
end

function queues.size(site, name)
  return redis.call('SCARD', keys.queue(site, name))
end

-- Removes items as they stand, without a fill.
function queues.discard(site, name, raw_items)
  redis.call('SREM', keys.queue(site, name), unpack(raw_items))
end

return queues
