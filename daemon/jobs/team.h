/* What the threads of one daemon share. */
#ifndef JOBS_TEAM_H
#define JOBS_TEAM_H

#include "config/config.h"
#include "jobs/lease.h"

#include <stdatomic.h>

struct team {
    struct config *config; /* The refill thread leaves its model alone until there is a term. */
    struct lease *lease;

    /* The last term that this daemon won, or 0. It may have ended: Redis is the judge. */
    _Atomic int64_t term;

    /* Commits keep overtaking the refill thread's snapshots, so it asks for a turn between two. */
    atomic_bool refill_needs_turn;
};

#endif
