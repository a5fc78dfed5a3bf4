/* Finds the keys that need a fill although no caller asked for one: lua/upkeep.lua.
 * Each call takes the leader's term, and makes one short step. */
#ifndef REDIS_UPKEEP_H
#define REDIS_UPKEEP_H

#include "redis/connection.h"

/* About how many keys a step looks at. */
enum { SCAN_STEP = 250 };

/* A place in a scan. It is 0 at the start, and again at the end. */
struct cursor {
    uint64_t at;
};

/* Asks for those of these keys (strings) that are kept. */
MUST_CHECK bool redis_note_expired(struct redis *redis, int64_t term, const struct list *keys,
                                   struct error *error);

/* Queues the view's kept keys that will not outlive the margin. Says how many it keeps in all. */
MUST_CHECK bool redis_sweep(struct redis *redis, int64_t term, const struct view *view,
                            int64_t margin_ms, struct cursor *cursor, int64_t *kept,
                            struct error *error);

/* Drops the pending writes whose entries are gone from the stream. */
MUST_CHECK bool redis_clean_overlays(struct redis *redis, int64_t term, struct cursor *cursor,
                                     struct error *error);

/* Queues every cached key in bulk. */
MUST_CHECK bool redis_queue_cached(struct redis *redis, int64_t term, struct cursor *cursor,
                                   struct error *error);

MUST_CHECK bool redis_finish_resync(struct redis *redis, int64_t term, struct error *error);

#endif
