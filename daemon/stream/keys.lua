-- Every key name, in one place. A `site` is one deployment: a stream and its settings.
local keys = {}

-- Hash: the format version, the settings, the leader's term and the settled position.
function keys.state(stream)
  return stream .. ':state'
end

-- Hash with a lifetime: which daemon leads, and what it is doing.
function keys.lease(stream)
  return stream .. ':lease'
end

-- Channel that wakes the daemon when a caller waits for a refill.
function keys.bell(site)
  return site.stream .. ':bell'
end

function keys.resync(stream)
  return stream .. ':resync'
end

function keys.resyncing(stream)
  return stream .. ':resyncing'
end

function keys.queue(site, name)
  return site.stream .. ':queue:' .. name
end

function keys.recent(site, view)
  return site.stream .. ':recent:' .. view.name
end

function keys.overlay(site, relation, id)
  return site.stream .. ':overlay:' .. relation.name .. ':' .. id
end

function keys.overlay_by_user(site, relation, user)
  return site.stream .. ':overlay-by-user:' .. relation.name .. ':' .. user
end

-- Returns the relation's name and the id, if the key is an overlay.
function keys.parse_overlay(site, key)
  local prefix = site.stream .. ':overlay:'
  if key:sub(1, #prefix) == prefix then
    return key:match('^([^:]+:[^:]+):(.+)$', #prefix + 1)
  end
end

-- A view's key is its template with one id in it, or with two for a flag.
function keys.flag(view, id, user)
  if view.user_first then
    id, user = user, id
  end
  return view.prefix .. id .. view.infix .. user .. view.suffix
end

-- A subject says which key of a view is meant: an id, or "id user" for a flag.
function keys.view(view, subject)
  if view.kind == 'flag' then
    return keys.flag(view, subject:match('^(%S+) (%S+)$'))
  end
  return view.prefix .. subject .. view.suffix
end

-- For any view but a flag.
function keys.views(view, subjects)
  local prefix, suffix, names = view.prefix, view.suffix, { unpack(subjects) }
  for i = 1, #names do
    names[i] = prefix .. names[i] .. suffix
  end
  return names
end

-- One user's flags on these ids, and then the marker of each.
function keys.flags_and_markers(site, view, ids, user)
  local head, tail = view.prefix, view.infix .. user .. view.suffix
  if view.user_first then
    head, tail = view.prefix .. user .. view.infix, view.suffix
  end
  local marker_head, n, names = keys.marker(site, head), #ids, { unpack(ids) }
  for i = 1, n do
    names[n + i], names[i] = marker_head .. names[i] .. tail, head .. names[i] .. tail
  end
  return names
end

-- What a view's key cannot say of itself: that a pair does not hold, or that a set is whole.
function keys.marker(site, key)
  return site.stream .. ':marker:' .. key
end

-- Where a set grows while it is loaded.
function keys.staged(site, key)
  return site.stream .. ':staged:' .. key
end

-- A cached row or ticket. The cache's name is "row:<name>" or "ticket".
function keys.cached(site, name, id)
  return site.stream .. ':' .. name .. ':' .. id
end

function keys.absent(site, name)
  return site.stream .. ':absent:' .. name
end

function keys.ticket_overlay(site)
  return site.stream .. ':overlay:tickets'
end

function keys.ledger(site)
  return site.stream .. ':ledger'
end

function keys.blind_logouts(site)
  return site.stream .. ':blind-logouts'
end

function keys.captcha(site, owner)
  return site.stream .. ':captcha:' .. owner
end

return keys
