#include "stream/retention.h"

#include <stdlib.h>

bool redis_read_fullness(struct redis *redis, enum fullness *fullness, struct error *error)
{
    redis_begin(redis, "INFO");
    redis_add(redis, "memory");
    struct reply info;
    if (!redis_call_for_reply(redis, &info, error))
        return false;
    int64_t limit = strtoll(reply_info(info, "maxmemory").bytes, NULL, 10);
    int64_t used = strtoll(reply_info(info, "used_memory").bytes, NULL, 10);
    bool evicts = !span_is(reply_info(info, "maxmemory_policy"), "noeviction");
    *fullness = limit == 0 || used < limit / 10 * 9 ? REDIS_HAS_ROOM
                : evicts || used < limit            ? REDIS_NEARLY_FULL
                                                    : REDIS_OVERFULL;
    return reply_check(info, error);
}

bool redis_trim(struct redis *redis, int64_t term, enum fullness fullness, int64_t *removed,
                struct error *error)
{
    redis_begin_fenced(redis, "_trim", term);
    redis_add_number(redis, redis_config(redis)->retain_ms);
    redis_add_number(redis, redis_config(redis)->retain_events);
    redis_add_number(redis, fullness);
    return redis_call_for_number(redis, removed, error);
}
