-- The view of likes received: one string key for each user, with the likes on all that they wrote.
-- views/views.lua lists the operations.
--
-- It is stored like a count. But a write does not know a target's author, so this view has no
-- pending writes, and changes only in a settle.
local count = require('views.count')
local queues = require('views.queues')

local received = {
  read_counts = count.read_counts,
  adjust = count.adjust,
  inspect_number = count.inspect_number,
}

-- A change is what the batch added to a user's number, or "" if that is not known.
function received.settle_changes(view, deployment, users, changes, notes)
  local numbers = view:read_counts(deployment, users)
  local missing, missing_count = notes.missing, 0
  notes.used = users
  for i = 1, #users do
    local number = numbers[i]
    if not number or number == 0 then -- A 0 may have the short TTL of a user who wrote nothing.
      missing_count, missing[missing_count + 1] = missing_count + 1, users[i]
    end
    local key = number and changes[i] ~= '' and view:key(users[i])
    if key and not count.is_protected(view, deployment, key) then
      count.add(key, number, changes[i] + 0)
    end
  end
  return numbers
end

function received.fill_value(view, deployment, user, stored)
  local ttl_ms = queues.ttl_after_fill(deployment, view, user, not stored)
  count.replace(view, deployment, view:key(user), math.max(stored or 0, 0), true, ttl_ms)
end

-- The author of a forgotten target may be unknown by now, so every user's number is read again.
function received.after_forget(_, user, _, users)
  return users[user] and 'drop' or 'refill'
end

return received
