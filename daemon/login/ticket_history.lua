-- The digests of the real tickets that Redis has seen, and of those that were logged out. It is no
-- cache: each stays until a day after its ticket expires. So an issue can tell a new ticket from a
-- used one without MySQL, and a row that has missed its logout cannot bring a ticket back.
local keys = require('stream.keys')
local sites = require('stream.deployment')

local ledger = {}

local MARGIN_MS = 24 * 3600 * 1000
local PRUNE_LIMIT = 1000 -- in one call

local function member(ticket, out)
  return (out and 'out:' or '') .. redis.sha1hex(ticket)
end

function ledger.note(site, ticket, expiry_ms, out)
  redis.call('ZADD', keys.ledger(site), 'GT', expiry_ms + MARGIN_MS, member(ticket, out))
end

function ledger.is_out(site, ticket)
  return redis.call('ZSCORE', keys.ledger(site), member(ticket, true)) ~= false
end

function ledger.has(site, ticket)
  return redis.call('ZSCORE', keys.ledger(site), member(ticket)) or ledger.is_out(site, ticket)
end

function ledger.prune(site)
  local due = redis.call('ZCOUNT', keys.ledger(site), '-inf', sites.now_ms(site))
  if due > 0 then
    redis.call('ZREMRANGEBYRANK', keys.ledger(site), 0, math.min(due, PRUNE_LIMIT) - 1)
  end
end

return ledger
