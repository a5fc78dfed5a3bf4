/* Writes one chunk of a replay: a merged batch with one add for each pair that should hold.
 *
 * Adds the rows that are missing, from a dump and from the retained events.
 *
 * The dump's rows and the events are sorted together, so that each pair's last word is known. What
 * should hold is then inserted in chunks. Each chunk's transaction holds the checkpoint row, which
 * orders it with the leader's commits, and first reads the undos that have come since. */
#ifndef RECOVERY_REPLAY_H
#define RECOVERY_REPLAY_H

#include "base/sorter.h"
#include "leader/resume.h"
#include "service/admin_session.h"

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

#endif
