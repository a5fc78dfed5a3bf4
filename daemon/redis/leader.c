#include "redis/leader.h"

#include "redis/call.h"

#include <stdlib.h>
#include <string.h>

static bool call_for_truth(struct redis *redis, bool *truth, struct error *error)
{
    const redisReply *reply = redis_call(redis, error);
    *truth = reply && reply_number(reply) == 1;
    return reply != NULL;
}

bool redis_lease(struct redis *redis, const char *owner, const char *state, int64_t lifetime_ms,
                 bool *held, struct error *error)
{
    redis_begin_function(redis, "_lease");
    redis_add(redis, owner);
    redis_add(redis, state);
    redis_add_number(redis, lifetime_ms);
    return call_for_truth(redis, held, error);
}

bool redis_read_standing(struct redis *redis, struct entry_id position, struct standing *standing,
                         struct error *error)
{
    redis_begin_function(redis, "_standing");
    redis_add_entry(redis, position);
    const redisReply *reply = redis_call(redis, error);
    if (!reply)
        return false;
    *standing = (struct standing){
        .term = reply_number(reply_at(reply, 0)),
        .epoch = epoch_of(reply_string(reply_at(reply, 1))),
        .settling = reply_entry(reply_at(reply, 2)),
        .restart = reply_entry(reply_at(reply, 3)),
        .restored = reply_number(reply_at(reply, 4)) == 1,
        .intact = reply_number(reply_at(reply, 5)) == 1,
    };
    return true;
}

bool redis_claim(struct redis *redis, const char *owner, const struct checkpoint *checkpoint,
                 bool lost, struct cache *cache, struct error *error)
{
    redis_begin_function(redis, "_claim");
    redis_add(redis, owner);
    redis_add_number(redis, checkpoint->term);
    redis_add(redis, checkpoint->epoch.text);
    redis_add_entry(redis, checkpoint->position);
    redis_add_number(redis, lost);
    const redisReply *reply = redis_call(redis, error);
    if (!reply)
        return false;
    cache->settled = reply_entry(reply_at(reply, 0));
    cache->settling = reply_entry(reply_at(reply, 1));
    return true;
}

bool redis_mark_restored(struct redis *redis, const char *owner, struct error *error)
{
    redis_begin_function(redis, "_mark_restored");
    redis_add(redis, owner);
    return redis_call(redis, error) != NULL;
}

bool redis_check_term(struct redis *redis, int64_t term, bool *resync_due, struct error *error)
{
    redis_begin_fenced(redis, "_check", term);
    return call_for_truth(redis, resync_due, error);
}

static int64_t info_number(const redisReply *info, const char *label)
{
    const char *line = strstr(reply_string(info), label);
    return line ? strtoll(line + strlen(label), NULL, 10) : 0;
}

bool redis_nearly_full(struct redis *redis, bool *full, struct error *error)
{
    redis_begin(redis, "INFO");
    redis_add(redis, "memory");
    const redisReply *info = redis_call(redis, error);
    if (!info)
        return false;
    int64_t limit = info_number(info, "\nmaxmemory:");
    *full = limit > 0 && info_number(info, "\nused_memory:") >= limit / 10 * 9;
    return true;
}

bool redis_trim(struct redis *redis, int64_t term, bool full, int64_t *removed, struct error *error)
{
    redis_begin_fenced(redis, "_trim", term);
    redis_add_number(redis, redis->config->retain_ms);
    redis_add_number(redis, redis->config->retain_events);
    redis_add_number(redis, full);
    const redisReply *reply = redis_call(redis, error);
    *removed = reply ? reply_number(reply) : 0;
    return reply != NULL;
}
