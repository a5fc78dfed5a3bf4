/* Ends a halt, for `resume` or for a daemon that may do so unasked. With a gap that is not
 * accepted, both calls are an ERROR_NO, and nothing changes.
 *
 * The events that the stream still holds, as `resume` and `replay` need them. */
#ifndef LEADER_RESUME_H
#define LEADER_RESUME_H

#include "model/batch.h"
#include "mysql/connection.h"
#include "stream/state.h"

/* Starts zeroed. */
struct forget_list {
    struct text names; /* "post 65, user 7", cut short */
    int64_t count;
};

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

/* Finds the position after which entries are repeated on top of this dump. */
MUST_CHECK bool retained_find_start(struct redis *redis, const struct checkpoint *dump,
                                    const struct stream_state *stream_state,
                                    struct entry_id *position, struct error *error);

/* Adds the batch's forgets that lie after one position, and up to the other. */
void retained_list_forgets(const struct batch *batch, struct entry_id after, struct entry_id until,
                           struct forget_list *list);

/* Sets `gap` to a sentence if events that followed the dump are gone, and then fails with ERROR_NO
 * unless that is accepted. */
MUST_CHECK bool retained_check_gap(const struct checkpoint *dump,
                                   const struct stream_state *stream_state, bool accept,
                                   struct text *gap, struct error *error);

/* What a resume or a replay leaves behind. */
struct recovery {
    struct entry_id undone_to; /* The forgets up to here are never repeated. */
    bool needs_import;         /* The application's own keys are to wait for an import. */
};
MUST_CHECK bool redis_note_recovery(struct redis *redis, struct recovery recovery,
                                    struct error *error);

/* `mark` is the standing's `redo`. It asks for a resync. */
MUST_CHECK bool redis_finish_redo(struct redis *redis, int64_t term, int64_t mark,
                                  struct error *error);

#endif
