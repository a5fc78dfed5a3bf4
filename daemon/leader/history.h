/* Notices that MySQL was restored, or that Redis has lost data, by comparing MySQL's checkpoint
 * with the state of the stream (which history.lua reads). Also decides where a new leader starts,
 * and whether the stream still has all the events that a restored dump lacks. No I/O. */
#ifndef LEADER_HISTORY_H
#define LEADER_HISTORY_H

#include "stream/state.h"

enum history {
    HISTORY_NEW,    /* Neither server has seen this stream. */
    HISTORY_SHARED, /* They agree, or will after a pending resume. The cache may lag by a batch. */
    HISTORY_REDIS_LOST,  /* Redis was flushed, rolled back or trimmed by someone else. */
    HISTORY_MYSQL_BEHIND /* MySQL was restored. */
};

enum history history_compare(const struct checkpoint *mysql, const struct stream_state *redis);

/* Whether events that were stored after a dump's checkpoint may be gone from the stream. */
bool history_has_gap(const struct checkpoint *dump, const struct stream_state *redis);

/* Adds a sentence that names the period of that gap. For a dump with no checkpoint, it says how
 * new the dump must be. */
void history_describe_gap(const struct checkpoint *dump, const struct stream_state *redis,
                          struct text *text);

/* The entries after the returned position can be stored again on top of the dump. An earlier entry
 * could undo an event that the dump has and the stream has lost. */
struct entry_id history_repeat_after(const struct checkpoint *dump,
                                     const struct stream_state *redis);

/* For HISTORY_REDIS_LOST: predicts the stream's state once a leader has begun the next epoch. */
struct stream_state stream_state_after_loss(const struct checkpoint *mysql,
                                            const struct stream_state *redis);

/* The checkpoint with which a new leader starts. It uses `fresh` if a new epoch begins. */
struct checkpoint checkpoint_next(const struct checkpoint *mysql, const struct stream_state *redis,
                                  struct epoch fresh);

#endif
