-- What the cache knows of a pair or a target, whichever views its relation has.
local counts = require('views.count')
local flags = require('views.flag')
local overlay = require('views.overlay')
local queues = require('views.queues')
local sets = require('views.set')

local lookup = {}

local function member_state(site, view, subject, member)
  return view and sets.size(site, view, subject) and sets.has(view, subject, member) or nil
end

-- The state as the sets have it: 1, 0 or nil.
function lookup.state_in_sets(site, relation, id, user)
  return member_state(site, relation.by_target, id, user)
    or member_state(site, relation.by_user, user, id)
end

-- Returns the user's state on each id, or false where it is unknown. Every write and fill lays the
-- overlay over the views, so that is needed only where they are silent.
function lookup.states(site, relation, ids, user)
  local states = relation.flag and flags.get_all(site, relation.flag, ids, user) or {}
  for i = 1, #ids do
    if not states[i] then
      local known = lookup.state_in_sets(site, relation, ids[i], user)
      local write = not known and overlay.get(site, relation, ids[i], user)
      states[i] = known or write and write.state or false
    end
  end
  return states
end

function lookup.ask_state(site, relation, id, user)
  if relation.flag then
    return queues.ask(site, relation.flag, id .. ' ' .. user)
  end
  return queues.ask(site, relation.by_target, id)
end

function lookup.count_view(relation)
  return relation.count or relation.by_target
end

-- Returns each target's count, or false where it is unknown.
function lookup.counts(site, relation, ids)
  if relation.count then
    return counts.get_all(relation.count, ids)
  end
  local sizes = {}
  for i, id in ipairs(ids) do
    sizes[i] = sets.size(site, relation.by_target, id) or false
  end
  return sizes
end

function lookup.ask_count(site, relation, id)
  return queues.ask(site, lookup.count_view(relation), id)
end

return lookup
