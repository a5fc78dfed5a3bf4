-- The functions that read. They also ask for what is missing, and note what was named.
local arguments = require('model.arguments')
local counts = require('views.count')
local keys = require('stream.keys')
local lookup = require('views.views')
local queues = require('views.queues')
local recent = require('views.recent')
local sets = require('views.set')

local reads = {}

local OFFSET_LIMIT = 4294967295

-- Names one key and, if its value is missing, asks for it. Returns the value.
local function named(site, view, subject, value)
  if value or queues.ask(site, view, subject) then
    recent.named_by_call(site, view, { subject })
  end
  return value
end

local function cold(what)
  error('COLD ' .. what .. ' being loaded: call again in a moment', 0)
end

-- Returns the viewer's state on each id, or false where it is unknown.
local function viewer_states(site, relation, viewer, ids)
  if not viewer then
    local zeros = {}
    for i = 1, #ids do
      zeros[i] = 0
    end
    return zeros
  end
  local states, flag_subjects = lookup.states(site, relation, ids, viewer), {}
  for i = 1, #ids do
    local state = states[i]
    if state == 1 or (not state and lookup.ask_state(site, relation, ids[i], viewer)) then
      flag_subjects[#flag_subjects + 1] = ids[i] .. ' ' .. viewer
    end
  end
  if relation.flag then
    recent.named_by_call(site, relation.flag, flag_subjects)
  end
  return states
end

-- type viewer id... -> one [state, count] for each id
function reads.states(site, verb, args)
  local most = site.settings.page_max
  arguments.count(args, 2, 2 + most, 'type viewer id... (at most %d ids)', most)
  local relation = arguments.relation(site, verb, args[1])
  local viewer, ids = arguments.viewer(relation, args[2]), arguments.ids(relation.id, args, 3)

  local states = viewer_states(site, relation, viewer, ids)
  local rows, all_asked = lookup.counts(site, relation, ids), true
  for i = 1, #ids do
    all_asked = (rows[i] or lookup.ask_count(site, relation, ids[i])) and all_asked
    rows[i] = { states[i], rows[i] }
  end
  if all_asked then -- Else no daemon runs, and readers must not fill Redis.
    recent.named_by_call(site, lookup.count_view(relation), ids)
  end
  return rows
end

-- user -> likes received
function reads.received(site, _, args)
  arguments.count(args, 1, 1, 'user')
  local view = site.settings.received
  if not view then
    arguments.invalid('user', 'receives nothing, as no relation has an author column')
  end
  local user = arguments.id('user', view.subject, args[1])
  return named(site, view, user, counts.get(view, user)) or cold('the count is')
end

-- The viewer's state on each member of a page. One set of the viewer's answers for them all, where
-- asking by target would load a set for each.
local function listed_states(site, relation, viewer, members)
  local view = relation.by_user
  if not (view and viewer and #members > 0) then
    return viewer_states(site, relation, viewer, members)
  end
  local states, cached = {}, named(site, view, viewer, sets.size(site, view, viewer))
  for i, member in ipairs(members) do
    states[i] = cached and sets.has(view, viewer, member) or false
  end
  return states
end

-- `listed` is the relation whose targets the page's members are, if there is one.
local function list(site, relation, kind, listed, args)
  local view = relation[kind]
  if not (view and view.sorted) then
    arguments.invalid('type', 'has no such list: its relation needs a sorted ' .. kind .. ' view')
  end
  local viewer = arguments.viewer(listed or relation, args[2])
  local subject = arguments.id(kind == 'by_user' and 'user' or 'id', view.subject, args[3])
  local offset = arguments.number('offset', args[4], OFFSET_LIMIT)
  local limit = arguments.number('limit', args[5], site.settings.page_max)

  local total = named(site, view, subject, sets.size(site, view, subject)) or cold('the list is')
  local members, rows = {}, {}
  if limit > 0 then
    local page =
      redis.call('ZREVRANGE', keys.view(view, subject), offset, offset + limit - 1, 'WITHSCORES')
    for i = 1, #page / 2 do
      members[i] = page[2 * i - 1]
      rows[i] = { members[i], tonumber(page[2 * i]), 0 }
    end
  end
  for i, state in ipairs(listed and listed_states(site, listed, viewer, members) or {}) do
    rows[i][3] = state or cold("the viewer's states are")
  end
  return { total, rows }
end

-- type viewer id offset limit -> [total, [[user, at, viewer's state on that user]...]]
function reads.users(site, verb, args)
  arguments.count(args, 5, 5, 'type viewer id offset limit')
  local relation = arguments.relation(site, verb, args[1])
  local on_users = site.settings.relations[relation.verb .. ':' .. site.settings.user_type]
  return list(site, relation, 'by_target', on_users, args)
end

-- type viewer user offset limit -> [total, [[id, at, viewer's state on it]...]]
function reads.targets(site, verb, args)
  arguments.count(args, 5, 5, 'type viewer user offset limit')
  local relation = arguments.relation(site, verb, args[1])
  return list(site, relation, 'by_user', relation, args)
end

return reads
