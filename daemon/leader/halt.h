/* Stops the leader's use of MySQL, and starts it again: lua/halt.lua.
 *
 * What a daemon does while its stream is paused, or waits for `resume` after a restore: it leaves
 * MySQL alone, keeps the functions working, and remembers the halt in case Redis forgets it. */
#ifndef LEADER_HALT_H
#define LEADER_HALT_H

#include "base/log.h"
#include "leader/leader.h"

#define HALT_PAUSED "paused"
#define HALT_RESTORED "restored"

/* Zeroed if there is none. */
struct halt {
    char reason[16];
    int64_t at_ms;
    struct checkpoint reached; /* how far the cache had got */
};

MUST_CHECK bool redis_halt(struct redis *redis, const char *reason, struct error *error);

/* Fails with ERROR_HALTED, and a text that says what to do. */
bool fail_halted(const char *reason, struct error *error);

/* Starts zeroed. */
struct halted {
    struct halt halt;
    int64_t announced_at_ms;
    int64_t next_try_ms;
    struct outage outage; /* of resuming unasked */
};

/* Looks for a halt. If there is one, this does a round of the above and fails with ERROR_HALTED. */
MUST_CHECK bool halted_check(struct halted *halted, struct leader *leader, struct error *error);

/* Shows the state in the lease. If that is ours, it also puts back the settings, so that the
 * functions take writes even if Redis is flushed while MySQL is out of use. Returns whether it is.
 */
bool show_away_from_mysql(struct leader *leader, const char *state);

#endif
