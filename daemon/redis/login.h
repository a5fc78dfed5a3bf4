/* The fills and settles of the login caches: lua/caches.lua. */
#ifndef REDIS_LOGIN_H
#define REDIS_LOGIN_H

#include "model/batch.h"
#include "redis/fill.h"

/* Adds the keys (struct row_key) that have waited longest for a fill, sorted, and all in `arena`.
 * The snapshot for them must begin after this call. */
MUST_CHECK bool redis_read_asked(struct redis *redis, int64_t term, const struct row_cache *cache,
                                 struct arena *arena, struct list *keys, struct error *error);

/* Both skip a key that was dropped since it was asked for. */
MUST_CHECK bool redis_fill_rows(struct redis *redis, const struct fill *fill,
                                const struct list *rows, struct error *error);
MUST_CHECK bool redis_fill_tickets(struct redis *redis, const struct fill *fill,
                                   const struct list *tickets, struct error *error);

/* The batch's tickets must say what MySQL now holds. */
MUST_CHECK bool redis_settle_tickets(struct redis *redis, int64_t term, const struct batch *batch,
                                     struct error *error);

#endif
