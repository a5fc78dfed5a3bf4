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
    return redis_call_for_bool(redis, granted, error);
}

bool redis_read_standing(struct redis *redis, const struct checkpoint *from,
                         struct standing *standing, struct error *error)
{
    redis_begin_function(redis, "_standing");
    redis_add(redis, from->epoch.text);
    redis_add_entry(redis, from->position);
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;

    *standing = (struct standing){
        .term = reply_number(reply_field(reply, "term")),
        .epoch = epoch_of(reply_string(reply_field(reply, "epoch"))),
        .settling = reply_entry(reply_field(reply, "settling")),
        .restart = reply_entry(reply_field(reply, "restart")),
        .unbroken = reply_bool(reply_field(reply, "unbroken")),
        .holds_position = reply_bool(reply_field(reply, "holds_position")),
        .halted = reply_bool(reply_field(reply, "halted")),
        .redo = reply_number(reply_field(reply, "redo")),
        .redo_after = reply_entry(reply_field(reply, "redo_after")),
        .undone_to = reply_entry(reply_field(reply, "undone_to")),
        .first = reply_entry(reply_field(reply, "first")),
        .began = reply_entry(reply_field(reply, "began")),
        .trimmed_to = reply_entry(reply_field(reply, "trimmed_to")),
        .deleted = reply_entry(reply_field(reply, "deleted")),
        .ever_cut = reply_bool(reply_field(reply, "ever_cut")),
        .cut_in_epoch = reply_bool(reply_field(reply, "cut_in_epoch")),
        .previous.epoch = epoch_of(reply_string(reply_field(reply, "previous_epoch"))),
        .previous.position = reply_entry(reply_field(reply, "previous_position")),
    };
    return reply_check(reply, error);
}

bool redis_find_entry(struct redis *redis, struct entry_id *position, struct error *error)
{
    redis_begin_function(redis, "_find_entry");
    redis_add_entry(redis, *position);
    return redis_call_for_entry(redis, position, error);
}

bool redis_claim(struct redis *redis, const char *owner, const struct checkpoint *checkpoint,
                 const struct checkpoint *lost, struct cache *cache, bool *restarted,
                 struct error *error)
{
    redis_begin_function(redis, "_claim");
    redis_add(redis, owner);
    redis_add(redis, redis_config(redis)->mysql.database);
    redis_add_number(redis, checkpoint->term);
    redis_add(redis, checkpoint->epoch.text);
    redis_add_entry(redis, checkpoint->position);
    if (lost) {
        redis_add(redis, lost->epoch.text);
        redis_add_entry(redis, lost->position);
    }
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;

    cache->settled = reply_entry(reply_at(reply, 0));
    cache->settling = reply_entry(reply_at(reply, 1));
    *restarted = reply_bool(reply_at(reply, 2));
    return reply_check(reply, error);
}

bool redis_check_term(struct redis *redis, int64_t term, bool *resync_due, struct error *error)
{
    redis_begin_fenced(redis, "_check", term);
    return redis_call_for_bool(redis, resync_due, error);
}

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
