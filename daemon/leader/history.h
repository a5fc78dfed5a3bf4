/* How far each server has got, and what follows from the two. No I/O. */
#ifndef LEADER_HISTORY_H
#define LEADER_HISTORY_H

#include "stream/state.h"

enum history {
    HISTORY_NEW,    /* Neither server has seen this stream. */
    HISTORY_SHARED, /* They agree, though the cache may be a batch behind; or will, after a redo. */
    HISTORY_REDIS_LOST,  /* Redis was flushed, rolled back or trimmed by someone else. */
    HISTORY_MYSQL_BEHIND /* MySQL was restored. */
};

enum history history_compare(const struct checkpoint *mysql, const struct stream_state *redis);

/* Whether events that were stored after a dump's checkpoint may be gone from the stream. */
bool history_has_gap(const struct checkpoint *dump, const struct stream_state *redis);

/* Adds a sentence that says which period that is. */
void history_describe_gap(const struct checkpoint *dump, const struct stream_state *redis,
                          struct text *text);

/* The entries after this position can be stored again on top of the dump. An earlier one could undo
 * an event that the dump has and the stream has lost. */
struct entry_id history_repeat_after(const struct checkpoint *dump,
                                     const struct stream_state *redis);

/* For HISTORY_REDIS_LOST: how Redis will stand once a leader has begun the next epoch. */
struct stream_state stream_state_after_loss(const struct checkpoint *mysql,
                                            const struct stream_state *redis);

/* The checkpoint with which a new leader starts. It uses `fresh` if a new epoch begins. */
struct checkpoint checkpoint_next(const struct checkpoint *mysql, const struct stream_state *redis,
                                  struct epoch fresh);

#endif
