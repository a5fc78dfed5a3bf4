#ifndef STREAM_RETENTION_H
#define STREAM_RETENTION_H

#include "redis/connection.h"

/* Nearly full is at nine tenths of maxmemory. Overfull is past it, with nothing to evict. */
enum fullness { REDIS_HAS_ROOM, REDIS_NEARLY_FULL, REDIS_OVERFULL };
MUST_CHECK bool redis_read_fullness(struct redis *redis, enum fullness *fullness,
                                    struct error *error);

/* Removes some of the settled entries that are past retention, which is all of them unless Redis
 * has room. */
MUST_CHECK bool redis_trim(struct redis *redis, int64_t term, enum fullness fullness,
                           int64_t *removed, struct error *error);

#endif
