/* Finds the keys that need a fill although no caller asked for one: lua/upkeep.lua and
 * lua/resync.lua. Each call with the leader's term makes one short step. */
#ifndef REDIS_UPKEEP_H
#define REDIS_UPKEEP_H

#include "redis/keys.h"

/* About how many keys a step of a sweep looks at. */
enum { SWEEP_STEP = 250 };

/* Asks for those of these keys that are kept. */
MUST_CHECK bool redis_note_expired(struct redis *redis, int64_t term, const struct key_page *keys,
                                   struct error *error);

/* Queues the view's kept keys that will not outlive the margin. Says how many it keeps in all. */
MUST_CHECK bool redis_sweep(struct redis *redis, int64_t term, const struct view *view,
                            int64_t margin_ms, struct cursor *cursor, int64_t *kept,
                            struct error *error);

/* For a tool that has changed rows: the leader reads every cached key again. */
MUST_CHECK bool redis_ask_resync(struct redis *redis, struct error *error);

/* Says whether a resync is due, and whether it is of all keys. If so, it has begun. */
MUST_CHECK bool redis_begin_resync(struct redis *redis, int64_t term, bool *due, bool *all,
                                   struct error *error);

/* Drops the pending writes whose entries are gone from the stream. */
MUST_CHECK bool redis_clean_overlays(struct redis *redis, int64_t term, struct cursor *cursor,
                                     struct error *error);

/* Drops these keys, or queues them in bulk, as the resync needs. */
MUST_CHECK bool redis_visit(struct redis *redis, int64_t term, const struct key_page *keys,
                            struct error *error);

MUST_CHECK bool redis_finish_resync(struct redis *redis, int64_t term, struct error *error);

#endif
