/* The slow walks through the cache that keep it right unasked.
 *
 * A sweep goes through a view's recently named keys, and queues those that are missing or about to
 * expire. A resync follows a loss of data in Redis or a change of settings: it drops the pending
 * writes whose entries are gone, and then queues every cached key. */
#ifndef JOBS_UPKEEP_H
#define JOBS_UPKEEP_H

#include "redis/connection.h"

struct upkeep *upkeep_new(const struct model *model, int64_t term);
void upkeep_free(struct upkeep *upkeep);

/* Takes the steps that are due, and says when the next one is, on the steady clock. */
MUST_CHECK bool upkeep_step(struct upkeep *upkeep, struct redis *redis, int64_t *next_ms,
                            struct error *error);

#endif
