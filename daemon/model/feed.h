/* Turns a batch's changes into the parts in which they go to the change feed. No I/O. flush/feed.h
 * describes their way from the commit to Redis.
 *
 * A part has a line for each change, in stream order: the event's entry, op, type, id, user and
 * time, and the author if the relation has one. An author that is not known is empty.
 *
 *   1798358400000-3 like post 65 34 1798358400000 1005
 *   1798358400007-0 unfollow user 9 34 1798358400007
 *
 * A resume stores events a second time. Those that were settled announce nothing. Later ones may
 * have been announced too, if their leader stopped before the end of the settle. So Redis keeps the
 * feed's position, and the changes up to there are left out. Which changes a run of events makes
 * depends on where it is cut, so the last run is cut as it was the first time.
 *
 * Each partition has its own feed, and its own progress. */
#ifndef MODEL_FEED_H
#define MODEL_FEED_H

#include "model/batch.h"
#include "model/checkpoint.h"

/* Orders all the parts of a stream. Terms rise even when one of the servers is rolled back. */
struct feed_key {
    int64_t term, number;
};

/* The feed has the changes up to `entry`, of the run that follows `after` and ends at `last`. */
struct feed_position {
    struct entry_id after, entry, last;
};

/* One row of likesync_feed, and one call to Redis. */
struct feed_part {
    struct feed_key key;
    const char *position; /* of the feed once it has this part: "<epoch> <after> <entry> <last>" */
    const char *lines;
};

/* How far one term has come. Zeroed if no relation has a feed. */
struct feed_progress {
    struct feed_key made, appended, deleted; /* the last part of which each is true */
    struct epoch epoch;
    struct feed_position inherited; /* from earlier terms */
};

/* Sets `inherited` from a part's position. Ignores an empty one, and one from another epoch,
 * since a new epoch may use the same entry ids again. */
void feed_inherit(struct feed_progress *progress, const char *position);

/* Has a batch's new run announce its changes. Returns the last entry that the run may take. */
struct entry_id feed_begin_run(struct feed_progress *progress, struct batch *batch);

/* Whether the run must take all the entries that it may, however many. */
bool feed_needs_whole(const struct run *run);

/* Sets each run's `feed.parts`, with lines of at most `bytes_max` in each. The batch's pairs must
 * still be as they were before its commit. */
void feed_make_parts(struct batch *batch, size_t bytes_max);

#endif
