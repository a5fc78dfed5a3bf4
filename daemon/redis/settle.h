/* The calls that bring the cache in line with a committed batch: lua/settle.lua. Each takes the
 * leader's term, and holds Redis for a few milliseconds at most. */
#ifndef REDIS_SETTLE_H
#define REDIS_SETTLE_H

#include "model/batch.h"
#include "redis/connection.h"

/* The batch's pairs and tallies must say what MySQL now holds. */
MUST_CHECK bool redis_settle_pairs(struct redis *redis, int64_t term, const struct batch *batch,
                                   struct error *error);

/* Adds each author's gain to the likes received that are cached. If the batch does not know its
 * gains, it lists those authors in `unknown` instead. */
MUST_CHECK bool redis_settle_authors(struct redis *redis, int64_t term, const struct batch *batch,
                                     const struct list *authors, struct list *unknown,
                                     struct error *error);

MUST_CHECK bool redis_settle_received(struct redis *redis, int64_t term, const struct batch *batch,
                                      const struct list *authors, struct error *error);

/* Asks for the resync that takes out of the cache what the batch's orders have removed. */
MUST_CHECK bool redis_settle_forgotten(struct redis *redis, int64_t term, const struct batch *batch,
                                       struct error *error);

MUST_CHECK bool redis_settle_finish(struct redis *redis, int64_t term, const struct batch *batch,
                                    struct error *error);

#endif
