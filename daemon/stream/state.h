#ifndef STREAM_STATE_H
#define STREAM_STATE_H

#include "model/checkpoint.h"
#include "redis/connection.h"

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

#endif
