/* Stops and restarts the daemon's use of MySQL, around a restore. */
#ifndef JOBS_RESUME_H
#define JOBS_RESUME_H

#include "jobs/retained.h"
#include "mysql/connection.h"

/* Returns once no daemon uses MySQL any more. It needs only Redis. */
MUST_CHECK bool pause_run(struct config *config, int64_t timeout_ms, struct error *error);

/* Starts with the three options, and is zeroed besides. */
struct resumption {
    bool dry_run, accept_gap, undo_forget;

    struct text gap; /* says which period is lost; empty if none is */
    int64_t events;  /* that are stored again, of which the oldest is from: */
    int64_t since_ms;
    struct forget_list forgets;
};
void resumption_free(struct resumption *resumption);

/* Has the leader store the retained events again, and waits for it. A gap that is not accepted is
 * an ERROR_NO, and nothing changes. Call stop_on_signals first. */
MUST_CHECK bool resume_run(struct config *config, struct resumption *resumption,
                           struct error *error);

/* Only looks for a gap, and leaves the rest to the next leader. */
MUST_CHECK bool resume_begin(struct redis *redis, struct db *db, struct resumption *resumption,
                             struct error *error);

#endif
