/* How far each server has got, and what a new leader concludes from the two. No I/O. */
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

/* Redis's side. */
struct standing {
    int64_t term;
    struct epoch epoch;
    struct entry_id settling;
    struct entry_id restart; /* where a new epoch would begin */
    bool restored;           /* a leader has seen MySQL go back */
    bool intact;             /* the stream holds the checkpoint's entry and the settled one */
};

/* The cache agrees with the entries up to `settled`, and in part with those up to `settling`. */
struct cache {
    struct entry_id settled, settling;
};

enum history {
    HISTORY_NEW,         /* Neither server has seen this stream. */
    HISTORY_SHARED,      /* They agree, though the cache may be a batch behind. */
    HISTORY_REDIS_LOST,  /* Redis was flushed, rolled back or trimmed by someone else. */
    HISTORY_MYSQL_BEHIND /* MySQL was restored, or is another database. */
};

enum history history_compare(const struct checkpoint *mysql, const struct standing *redis);

/* The checkpoint with which a new leader starts. It uses `fresh` if a new epoch begins. */
struct checkpoint checkpoint_next(const struct checkpoint *mysql, const struct standing *redis,
                                  struct epoch fresh);

/* Fails with ERROR_DEPOSED unless the row that was found is as this leader left it. */
MUST_CHECK bool checkpoint_check(const struct checkpoint *found, const struct checkpoint *ours,
                                 struct error *error);

/* Cuts off what does not fit. */
struct epoch epoch_of(const char *text);
struct epoch epoch_random(void);

#endif
