#ifndef RECOVERY_RECOVERY_H
#define RECOVERY_RECOVERY_H

#include "base/sorter.h"
#include "leader/halt.h"
#include "service/admin_session.h"

/* ---- resume.c */

/* Returns once no daemon uses MySQL any more. It needs only Redis. */
MUST_CHECK bool pause_run(struct config *config, int64_t timeout_ms, struct error *error);

/* Has the leader store the retained events again, and waits for it. A gap that is not accepted is
 * an ERROR_NO, and nothing changes. Call stop_on_signals first. */
MUST_CHECK bool resume_run(struct config *config, struct resumption *resumption,
                           struct error *error);

/* ---- replay.c */

struct replay_options {
    const char *path;
    const char *database; /* in the dump; NULL unless it has several */
    bool dry_run, accept_gap, undo_forget;
};

/* Starts zeroed. */
struct replay_report {
    int64_t rows;                     /* of the relations' tables, in the dump */
    int64_t added, added_from_events; /* the second are among the first */
    /* Why a row of the dump was not added. Any other is a duplicate, or no relation's. */
    int64_t present, withdrawn, inactive, unusable;
    struct text gap; /* says which period is lost; empty if none is */
    struct forget_list forgets;
};
void replay_report_free(struct replay_report *report);

/* A gap that is not accepted is an ERROR_NO. Call stop_on_signals first. */
MUST_CHECK bool replay_run(struct config *config, const struct replay_options *options,
                           struct replay_report *report, struct error *error);

/* Spools an event for each row whose pair holds, and counts the others. Sets the checkpoint if the
 * dump has this stream's. */
MUST_CHECK bool replay_read_dump(struct admin_session *session,
                                 const struct replay_options *options, struct sorter *sorted_events,
                                 struct checkpoint *checkpoint, struct replay_report *report,
                                 struct error *error);

/* ---- sorted_events.c */

MUST_CHECK bool sorted_events_add(struct sorter *sorter, const struct event *event,
                                  struct error *error);

struct sorted_event {
    struct event event; /* After the last one, its relation is NULL. */
    struct id id, user; /* which it points to */
};

MUST_CHECK bool sorted_events_next(struct sorter *sorter, const struct model *model,
                                   struct sorted_event *sorted_event, struct error *error);

#endif
