#include "redis/leader.h"

#include "redis/call.h"

#include <stdlib.h>

bool redis_lease(struct redis *redis, const char *owner, const char *state, int64_t lifetime_ms,
                 bool *granted, struct error *error)
{
    redis_begin_function(redis, "_lease");
    redis_add(redis, owner);
    redis_add(redis, state);
    redis_add_number(redis, lifetime_ms);
    return redis_call_for_truth(redis, granted, error);
}

bool redis_read_standing(struct redis *redis, const struct checkpoint *from,
                         struct standing *standing, struct error *error)
{
    redis_begin_function(redis, "_standing");
    redis_add(redis, from->epoch.text);
    redis_add_entry(redis, from->position);
    const redisReply *reply = redis_call(redis, error);
    if (!reply)
        return false;
    *standing = (struct standing){
        .term = reply_number(reply_field(reply, "term")),
        .epoch = epoch_of(reply_string(reply_field(reply, "epoch"))),
        .settling = reply_entry(reply_field(reply, "settling")),
        .restart = reply_entry(reply_field(reply, "restart")),
        .unbroken = reply_number(reply_field(reply, "unbroken")),
        .holds_position = reply_number(reply_field(reply, "holds_position")),
        .halted = reply_number(reply_field(reply, "halted")),
        .redo = reply_number(reply_field(reply, "redo")),
        .redo_after = reply_entry(reply_field(reply, "redo_after")),
        .undone_to = reply_entry(reply_field(reply, "undone_to")),
        .first = reply_entry(reply_field(reply, "first")),
        .began = reply_entry(reply_field(reply, "began")),
        .trimmed_to = reply_entry(reply_field(reply, "trimmed_to")),
        .deleted = reply_entry(reply_field(reply, "deleted")),
        .ever_cut = reply_number(reply_field(reply, "ever_cut")),
        .cut_in_epoch = reply_number(reply_field(reply, "cut_in_epoch")),
        .previous.epoch = epoch_of(reply_string(reply_field(reply, "previous_epoch"))),
        .previous.position = reply_entry(reply_field(reply, "previous_position")),
    };
    return true;
}

bool redis_find_entry(struct redis *redis, struct entry_id *position, struct error *error)
{
    redis_begin_function(redis, "_find_entry");
    redis_add_entry(redis, *position);
    const redisReply *reply = redis_call(redis, error);
    if (reply)
        *position = reply_entry(reply);
    return reply != NULL;
}

bool redis_claim(struct redis *redis, const char *owner, const struct checkpoint *checkpoint,
                 const struct checkpoint *lost, struct cache *cache, bool *restarted,
                 struct error *error)
{
    redis_begin_function(redis, "_claim");
    redis_add(redis, owner);
    redis_add(redis, redis->config->mysql.database);
    redis_add_number(redis, checkpoint->term);
    redis_add(redis, checkpoint->epoch.text);
    redis_add_entry(redis, checkpoint->position);
    if (lost) {
        redis_add(redis, lost->epoch.text);
        redis_add_entry(redis, lost->position);
    }
    const redisReply *reply = redis_call(redis, error);
    if (!reply)
        return false;
    cache->settled = reply_entry(reply_at(reply, 0));
    cache->settling = reply_entry(reply_at(reply, 1));
    *restarted = reply_number(reply_at(reply, 2)) == 1;
    return true;
}

bool redis_check_term(struct redis *redis, int64_t term, bool *resync_due, struct error *error)
{
    redis_begin_fenced(redis, "_check", term);
    return redis_call_for_truth(redis, resync_due, error);
}

bool redis_read_fullness(struct redis *redis, enum fullness *fullness, struct error *error)
{
    redis_begin(redis, "INFO");
    redis_add(redis, "memory");
    const redisReply *info = redis_call(redis, error);
    if (!info)
        return false;
    int64_t limit = strtoll(reply_info(info, "maxmemory").bytes, NULL, 10);
    int64_t used = strtoll(reply_info(info, "used_memory").bytes, NULL, 10);
    bool evicts = !span_is(reply_info(info, "maxmemory_policy"), "noeviction");
    *fullness = limit == 0 || used < limit / 10 * 9 ? REDIS_HAS_ROOM
                : evicts || used < limit            ? REDIS_NEARLY_FULL
                                                    : REDIS_OVERFULL;
    return true;
}

bool redis_trim(struct redis *redis, int64_t term, enum fullness fullness, int64_t *removed,
                struct error *error)
{
    redis_begin_fenced(redis, "_trim", term);
    redis_add_number(redis, redis->config->retain_ms);
    redis_add_number(redis, redis->config->retain_events);
    redis_add_number(redis, fullness);
    const redisReply *reply = redis_call(redis, error);
    *removed = reply ? reply_number(reply) : 0;
    return reply != NULL;
}
