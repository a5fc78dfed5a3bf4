/* Ends a halt, for `resume` or for a daemon that may do so unasked. With a gap that is not
 * accepted, both calls are an ERROR_NO, and nothing changes. */
#ifndef JOBS_RESUMPTION_H
#define JOBS_RESUMPTION_H

#include "jobs/retained.h"
#include "mysql/connection.h"

/* Starts with the three options, and is zeroed besides. */
struct resumption {
    bool dry_run, accept_gap, undo_forget;

    struct text gap; /* says which period is lost; empty if none is */
    int64_t events;  /* that are stored again, of which the oldest is from: */
    int64_t since_ms;
    struct forget_list forgets;
};
void resumption_free(struct resumption *resumption);

/* Fills in what a resume would do. */
MUST_CHECK bool resume_preview(struct redis *redis, struct db *db, struct resumption *resumption,
                               struct error *error);

/* Only looks for a gap, and leaves the rest to the next leader. */
MUST_CHECK bool resume_begin(struct redis *redis, struct db *db, struct resumption *resumption,
                             struct error *error);

#endif
