/* What the threads of one daemon share. */
#ifndef JOBS_TEAM_H
#define JOBS_TEAM_H

#include "config/config.h"
#include "jobs/lease.h"

#include <stdatomic.h>

enum turn { TURN_NONE, TURN_WANTED, TURN_GIVEN };

struct team {
    struct config *config; /* The refill thread leaves its model alone until there is a term. */
    struct lease *lease;
    bool drains;  /* It ends once the backlog is empty. */
    bool assists; /* It is a tool's. Like one that drains, it retries no failure of a server. */

    /* The last term that this daemon won, or 0. It may have ended: Redis is the judge. */
    _Atomic int64_t term;

    /* Its last batch did not reach the end of the stream. Fills that nobody waits for make way. */
    atomic_bool behind;

    /* When a commit overtakes the refill thread's snapshot, it asks for a turn between two batches.
     * A turn is one try, so a fill that can never succeed does not stop the flushes. */
    _Atomic enum turn refill_turn;
};

#endif
