#ifndef STREAM_STATE_H
#define STREAM_STATE_H

#include "model/checkpoint.h"
#include "redis/connection.h"

/* ---- state.c */

/* Redis's side, as seen from a checkpoint. */
struct stream_state {
    int64_t term;
    struct epoch epoch;
    struct entry_id settling;
    struct entry_id restart; /* where a new epoch would begin */
    bool unbroken;           /* The stream has the settled entry, and all that followed it. */
    bool has_position;       /* It has the checkpoint's entry. */
    bool halted;
    int64_t redo;               /* marks a resume that is not done, or is 0 */
    struct entry_id redo_after; /* It repeats the entries after this one. */
    struct entry_id undone_to;  /* The forgets up to here were undone, for good. */

    struct entry_id first;       /* the oldest entry, or the start if there is none */
    struct entry_id began;       /* The epoch's own entries follow this one. */
    struct entry_id trimmed_to;  /* No later entry was trimmed. */
    struct entry_id deleted;     /* the latest that XDEL took in this epoch, or the start */
    bool ever_cut, cut_in_epoch; /* Entries were trimmed or lost. */
    struct checkpoint previous;  /* how far MySQL had got when Redis last lost data */
};

MUST_CHECK bool redis_read_stream_state(struct redis *redis, const struct checkpoint *from,
                                        struct stream_state *stream_state, struct error *error);

/* Fails with ERROR_INPUT if a later release has written this stream's bookkeeping. */
MUST_CHECK bool redis_check_format(struct redis *redis, struct error *error);

/* Fails with ERROR_INPUT if the stream's events go to a database of another name. */
MUST_CHECK bool redis_check_database(struct redis *redis, struct error *error);

/* ---- status.c */

#define STATE_STOPPED "stopped"

struct stream_status {
    char daemon[24];            /* what its lease says, or "stopped" */
    char state[24];             /* the same, unless there is a halt: then its reason */
    int64_t unsettled, backlog; /* entries, and the events among them */
    int64_t lag_ms;             /* the age of the oldest of those */
    int64_t retained_since_ms;
    int64_t lost_at_ms;      /* when Redis was last found to have lost data, or 0 */
    int64_t restarted_at_ms; /* the same for a restart or a failover */
    int64_t reconciled_at_ms, reconcile_left;
    int64_t added; /* entries, since the stream began */
    struct entry_id first, settled, last;
    bool halted;
    bool consistent; /* No loss of data waits to be noticed, and no redo or resync to be done. */
};

/* Whether the entries up to `last` are stored, and the cache agrees. */
bool status_has_passed(const struct stream_status *status, struct entry_id last);

/* On failure the state is "unknown". */
MUST_CHECK bool redis_read_status(struct redis *redis, struct stream_status *status,
                                  struct error *error);

#endif
