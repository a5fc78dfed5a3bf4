/* Stops the leader's use of MySQL, and starts it again: lua/halt.lua.
 *
 * What a daemon does while its stream is paused, or waits for `resume` after a restore: it leaves
 * MySQL alone, keeps the functions working, and remembers the halt in case Redis forgets it. */
#ifndef LEADER_HALT_H
#define LEADER_HALT_H

#include "base/log.h"
#include "leader/leader.h"
#include "stream/state.h"

/* ---- halt.c */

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

/* ---- resume.c */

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
