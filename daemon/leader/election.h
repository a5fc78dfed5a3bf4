/* How a daemon begins a term.
 *
 * With the checkpoint row locked, it compares the two servers' histories, and takes a term above
 * both. It writes that to MySQL, which ends the last leader's commits, and then to Redis, which
 * ends its settles and fills. Every failure of a leader leads back here, so this is also how it
 * recovers.
 *
 * Redis's side of leading: lua/leader.lua. A call that shows a term fails with ERROR_TERM_ENDED
 * once that term has ended. */
#ifndef LEADER_ELECTION_H
#define LEADER_ELECTION_H

#include "leader/leader.h"

/* Needs the lease and a bound model. Sets the leader's checkpoint and cache.
 * Fails with ERROR_HALTED if the stream is halted, as it now is if MySQL is behind Redis. */
MUST_CHECK bool election_win(struct leader *leader, struct error *error);

MUST_CHECK bool redis_check_term(struct redis *redis, int64_t term, bool *resync_due,
                                 struct error *error);

#endif
