/* Redis's side of leading: lua/leader.lua. A call that shows a term fails with ERROR_DEPOSED once
 * that term has ended. */
#ifndef REDIS_LEADER_H
#define REDIS_LEADER_H

#include "model/checkpoint.h"
#include "redis/connection.h"

/* Takes or renews the lease, unless another owner has it. A lifetime of 0 gives it up. */
MUST_CHECK bool redis_lease(struct redis *redis, const char *owner, const char *state,
                            int64_t lifetime_ms, bool *held, struct error *error);

/* `position` is that of MySQL's checkpoint. */
MUST_CHECK bool redis_read_standing(struct redis *redis, struct entry_id position,
                                    struct standing *standing, struct error *error);

/* Begins the checkpoint's term. `lost` asks for a resync. */
MUST_CHECK bool redis_claim(struct redis *redis, const char *owner,
                            const struct checkpoint *checkpoint, bool lost, struct cache *cache,
                            struct error *error);

MUST_CHECK bool redis_mark_restored(struct redis *redis, const char *owner, struct error *error);

MUST_CHECK bool redis_check_term(struct redis *redis, int64_t term, bool *resync_due,
                                 struct error *error);

/* Whether Redis has used nine tenths of its maxmemory. */
MUST_CHECK bool redis_nearly_full(struct redis *redis, bool *full, struct error *error);

/* Removes some of the settled entries that are past retention, which is all of them if `full`. */
MUST_CHECK bool redis_trim(struct redis *redis, int64_t term, bool full, int64_t *removed,
                           struct error *error);

#endif
