-- A count from before likesync, while its relation is held. MySQL's counter may lack what it has,
-- so a settle moves it by the pairs that changed, where it would replace any other count.
local counts = require('views.count')
local lookup = require('views.views')

local held = {}

-- 1 if the count includes the pair, as far as any key tells; else 0.
function held.counted(site, relation, id, user)
  return lookup.states(site, relation, { id }, user)[1] or 0
end

-- Before a settle: how many of the users' pairs the count includes. Returns nil for our own counts.
function held.share(site, relation, id, users)
  local view = relation.count
  if view and view.held and not view.owned and counts.is_foreign(site, view, id) then
    local share = 0
    for _, user in ipairs(users) do
      share = share + held.counted(site, relation, id, user)
    end
    return share
  end
end

-- `times` has an element for each of those users, which is empty unless the pair holds now.
function held.move_count(view, id, share, times)
  local count, delta = counts.read(view, id), -share
  for _, time in ipairs(times) do
    delta = delta + (time == '' and 0 or 1)
  end
  return count and counts.add(view, id, count, delta)
end

return held
