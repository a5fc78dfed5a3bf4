/* How far each server has got, and what follows from the two. No I/O. */
#ifndef MODEL_CHECKPOINT_H
#define MODEL_CHECKPOINT_H

#include "model/entry_id.h"

/* Names one unbroken history of the stream. Empty before the first. */
struct epoch {
    char text[17];
};

/* MySQL's row for a stream. Zeroed if there is none. */
struct checkpoint {
    int64_t term;
    struct epoch epoch;
    struct entry_id position; /* the last entry stored */
};

/* Redis's side, as seen from a checkpoint. */
struct standing {
    int64_t term;
    struct epoch epoch;
    struct entry_id settling;
    struct entry_id restart; /* where a new epoch would begin */
    bool unbroken;           /* The stream has the settled entry, and all that followed it. */
    bool holds_position;     /* It has the checkpoint's entry. */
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

/* The cache agrees with the entries up to `settled`, and in part with those up to `settling`. */
struct cache {
    struct entry_id settled, settling;
};

enum history {
    HISTORY_NEW,    /* Neither server has seen this stream. */
    HISTORY_SHARED, /* They agree, though the cache may be a batch behind; or will, after a redo. */
    HISTORY_REDIS_LOST,  /* Redis was flushed, rolled back or trimmed by someone else. */
    HISTORY_MYSQL_BEHIND /* MySQL was restored. */
};

enum history history_compare(const struct checkpoint *mysql, const struct standing *redis);

/* Whether events that were stored after a dump's checkpoint may be gone from the stream. */
bool history_has_gap(const struct checkpoint *dump, const struct standing *redis);

/* Adds a sentence that says which period that is. */
void history_describe_gap(const struct checkpoint *dump, const struct standing *redis,
                          struct text *text);

/* The entries after this position can be stored again on top of the dump. An earlier one could undo
 * an event that the dump has and the stream has lost. */
struct entry_id history_repeat_after(const struct checkpoint *dump, const struct standing *redis);

/* For HISTORY_REDIS_LOST: how Redis will stand once a leader has begun the next epoch. */
struct standing standing_after_loss(const struct checkpoint *mysql, const struct standing *redis);

/* The checkpoint with which a new leader starts. It uses `fresh` if a new epoch begins. */
struct checkpoint checkpoint_next(const struct checkpoint *mysql, const struct standing *redis,
                                  struct epoch fresh);

/* Fails with ERROR_DEPOSED unless the row that was found is as this leader left it. */
MUST_CHECK bool checkpoint_check(const struct checkpoint *found, const struct checkpoint *ours,
                                 struct error *error);

/* Cuts off what does not fit. */
struct epoch epoch_of(const char *text);
struct epoch epoch_random(void);
bool epoch_is(struct epoch a, struct epoch b);

#endif
