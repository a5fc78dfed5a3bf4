-- The functions for login tickets. No error quotes a ticket.
local arguments = require('model.arguments')
local caches = require('login.cache')
local keys = require('stream.keys')
local ledger = require('login.ticket_history')
local sites = require('stream.deployment')
local states = require('login.ticket_states')

local tickets = {}

local LIFETIME_LIMIT_MS = 3650 * 24 * 3600 * 1000
local BLIND_LOGOUTS, BLIND_PERIOD_MS = 100, 60000

local function open(site)
  return caches.open(site, 'ticket')
    or arguments.invalid('tickets', 'are off: add the setting `tickets` to the config')
end

local function cold(cache, ticket)
  caches.ask(cache, { ticket })
  error('COLD the ticket is being loaded: call again in a moment', 0)
end

-- Rounded up to the column's precision, so that a refill brings the same time.
local function expiry_after(site, settings, text)
  local now_ms, step_ms = sites.now_ms(site), settings.step_ms
  local most_ms = math.min(settings.max_ms - step_ms - now_ms, LIFETIME_LIMIT_MS)
  return math.ceil((now_ms + arguments.number('lifetime', text, most_ms)) / step_ms) * step_ms
end

-- ticket user lifetime_ms -> the expiry
function tickets.issue(site, _, args)
  local cache = open(site)
  arguments.count(args, 3, 3, 'ticket user lifetime_ms')
  local ticket = arguments.id('ticket', cache.settings.id, args[1])
  local user = arguments.id('user', cache.settings.user, args[2])
  local expiry_ms = expiry_after(site, cache.settings, args[3])

  local state, seen = states.read(cache, ticket), ledger.has(site, ticket)
  if state and state.user == user and not state.out then
    return state.expiry_ms
  elseif seen and not state then
    cold(cache, ticket)
  elseif seen or (state and state ~= caches.ABSENT) then
    arguments.invalid('ticket', 'is used already: make a new random one')
  end
  sites.check_backlog(site)
  states.issue(site, ticket, user, expiry_ms)
  return expiry_ms
end

-- ticket -> [user, expiry], or [] unless it is valid
function tickets.lookup(site, _, args)
  local cache = open(site)
  arguments.count(args, 1, 1, 'ticket')
  local ticket = arguments.id_or_nil(cache.settings.id, args[1])
  local state = ticket and (states.read(cache, ticket) or cold(cache, ticket))
  if not state or state == caches.ABSENT or state.out or state.expiry_ms <= sites.now_ms(site) then
    return {}
  end
  return { state.user, state.expiry_ms }
end

-- Counts a logout that may be for nothing. Returns whether it is within the limit.
local function allows_blind_logout(site)
  local key = keys.blind_logouts(site)
  redis.call('SET', key, 0, 'NX', 'PX', BLIND_PERIOD_MS)
  return redis.call('INCR', key) <= BLIND_LOGOUTS
end

-- ticket -> 1. Neither a full Redis nor a full backlog refuses it.
function tickets.logout(site, _, args)
  local cache = open(site)
  arguments.count(args, 1, 1, 'ticket')
  local ticket = arguments.id_or_nil(cache.settings.id, args[1])
  local state = ticket and states.read(cache, ticket)
  if not ticket or (state and state.entry and state.out) then
    return 1
  end
  local is_real = state and state ~= caches.ABSENT and not state.out
    or not state and ledger.has(site, ticket)
  if is_real or allows_blind_logout(site) then
    states.log_out(site, ticket)
  elseif not state then
    cold(cache, ticket)
  end
  return 1
end

return tickets
