-- What the cache knows of a pair or a target, whichever views its relation has.
local counts = require('counts')
local flags = require('flags')
local overlay = require('overlay')
local queues = require('queues')
local sets = require('sets')

local lookup = {}

local function member_state(site, view, subject, member)
  return view and sets.size(site, view, subject) and sets.has(view, subject, member) or nil
end

-- The state as the views have it: 1, 0 or nil.
function lookup.cached_state(site, relation, id, user)
  return relation.flag and flags.get(site, relation.flag, id, user)
    or member_state(site, relation.by_target, id, user)
    or member_state(site, relation.by_user, user, id)
end

-- Every write and fill lays the overlay over the views, so it is needed only where they are silent.
function lookup.state(site, relation, id, user)
  local state = lookup.cached_state(site, relation, id, user)
  if state then
    return state
  end
  local write = overlay.get(site, relation, id, user)
  return write and write.state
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

function lookup.count(site, relation, id)
  if relation.count then
    return counts.get(relation.count, id)
  end
  return sets.size(site, relation.by_target, id)
end

function lookup.ask_count(site, relation, id)
  return queues.ask(site, lookup.count_view(relation), id)
end

return lookup
