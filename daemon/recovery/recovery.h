/* The commands for a restore of MySQL: `pause`, `resume` and `replay`. */
#ifndef RECOVERY_RECOVERY_H
#define RECOVERY_RECOVERY_H

#include "base/sorter.h"
#include "leader/halt.h"
#include "recovery/other_columns.h"
#include "service/admin_session.h"

#include <stdio.h>

/* ---- resume.c */

/* Returns once no daemon uses MySQL any more. Only Redis has to be reachable. */
MUST_CHECK bool pause_run(struct config *config, int64_t timeout_ms, struct error *error);

/* Makes the leader store the retained events again, and waits for it. A gap in the events that the
 * user has not accepted is an ERROR_NO, and nothing changes. Call stop_on_signals first. */
MUST_CHECK bool resume_run(struct config *config, struct resumption *resumption,
                           struct error *error);

/* ---- rejects.c */

/* The pairs that a replay cannot store, from the dump or from events. Starts zeroed. */
struct rejects {
    int64_t count;
    struct text first; /* a line for each of the first few */
    const char *path;
    FILE *file;
};

/* Creates the file that lists them all, unless `path` is NULL. */
MUST_CHECK bool rejects_open(struct rejects *rejects, const char *path, struct error *error);

/* An id with no bytes is SQL's NULL. */
void rejects_add(struct rejects *rejects, const struct relation *relation, struct span id,
                 struct span user, const char *reason);

/* Adds the pairs that have no row because their add became one of the batch's dead letters. */
void rejects_add_batch(struct rejects *rejects, struct batch *batch);

/* Removes the file and fails, unless `replay_ok`. */
MUST_CHECK bool rejects_close(struct rejects *rejects, bool replay_ok, struct error *error);

/* ---- replay.c */

struct replay_options {
    const char *path;
    const char *database;     /* in the dump; NULL unless it has several */
    const char *rejects_path; /* or NULL */
    bool dry_run, accept_gap, undo_forget;
};

/* Starts zeroed. */
struct replay_report {
    int64_t rows;                     /* of the relations' tables, in the dump */
    int64_t added, added_from_events; /* `added` includes `added_from_events`. */
    /* The dump's rows that were not added, by reason. `withdrawn` rows were undone or forgotten
     * later. Any other row is a duplicate, or belongs to no relation. */
    int64_t present, withdrawn, inactive, unusable;
    struct text gap; /* describes the period whose events are lost, if there is one */
    struct forget_list forgets;
    struct rejects rejects;
    int64_t dead; /* the listed dead letters, which a replay does not retry */
    /* Among the targets of the events and of the withdrawn rows. */
    int64_t counters_lowered, counters_above_rows;
};
void replay_report_free(struct replay_report *report);

/* A gap that the user has not accepted is an ERROR_NO. Call stop_on_signals first. */
MUST_CHECK bool replay_run(struct config *config, const struct replay_options *options,
                           struct replay_report *report, struct error *error);

/* ---- replay_dump.c */

/* Adds an event to the sorter for each row of an active pair, and counts the other rows. Sets each
 * partition's element of `checkpoints` if the dump has its row. */
MUST_CHECK bool replay_read_dump(struct admin_session *session,
                                 const struct replay_options *options, struct sorter *sorter,
                                 struct other_columns *others, struct checkpoint *checkpoints,
                                 struct replay_report *report, struct error *error);

/* ---- sorted_events.c */

MUST_CHECK bool sorted_events_add(struct sorter *sorter, const struct event *event,
                                  struct error *error);

struct sorted_event {
    struct event event; /* After the last event, its relation is NULL. */
    /* Storage for what the event points to. */
    struct id id, user;
    struct replay_details details;
};

MUST_CHECK bool sorted_events_next(struct sorter *sorter, const struct model *model,
                                   struct sorted_event *next, struct error *error);

#endif
