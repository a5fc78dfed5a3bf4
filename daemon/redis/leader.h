/* Redis's side of leading: lua/leader.lua. A call that shows a term fails with ERROR_DEPOSED once
 * that term has ended. */
#ifndef REDIS_LEADER_H
#define REDIS_LEADER_H

#include "model/checkpoint.h"
#include "redis/connection.h"

/* Takes or renews the lease, unless another owner has it. A lifetime of 0 gives it up. */
MUST_CHECK bool redis_lease(struct redis *redis, const char *owner, const char *state,
                            int64_t lifetime_ms, bool *granted, struct error *error);

MUST_CHECK bool redis_read_standing(struct redis *redis, const struct checkpoint *from,
                                    struct standing *standing, struct error *error);

/* Moves a position back to an entry that the stream has, or else to the start, so that a read can
 * go on from it. */
MUST_CHECK bool redis_find_entry(struct redis *redis, struct entry_id *position,
                                 struct error *error);

/* Begins the checkpoint's term. If Redis has lost data, `lost` is the checkpoint that MySQL had.
 * Sets `restarted` if the last term began in another Redis process. */
MUST_CHECK bool redis_claim(struct redis *redis, const char *owner,
                            const struct checkpoint *checkpoint, const struct checkpoint *lost,
                            struct cache *cache, bool *restarted, struct error *error);

MUST_CHECK bool redis_check_term(struct redis *redis, int64_t term, bool *resync_due,
                                 struct error *error);

/* Nearly full is at nine tenths of maxmemory. Overfull is past it, with nothing to evict. */
enum fullness { REDIS_HAS_ROOM, REDIS_NEARLY_FULL, REDIS_OVERFULL };
MUST_CHECK bool redis_read_fullness(struct redis *redis, enum fullness *fullness,
                                    struct error *error);

/* Removes some of the settled entries that are past retention, which is all of them unless Redis
 * has room. */
MUST_CHECK bool redis_trim(struct redis *redis, int64_t term, enum fullness fullness,
                           int64_t *removed, struct error *error);

#endif
