#include "redis/halt.h"

#include "redis/call.h"

#include <stdio.h>
#include <string.h>

bool redis_halt(struct redis *redis, const char *reason, struct error *error)
{
    redis_begin_function(redis, "_halt");
    redis_add(redis, reason);
    return redis_call(redis, error);
}

bool redis_recall_halt(struct redis *redis, struct halt *halt, struct error *error)
{
    redis_begin_function(redis, "_recall_halt");
    redis_add(redis, halt->reason);
    redis_add_number(redis, halt->at_ms);
    redis_add(redis, halt->reached.epoch.text);
    redis_add_entry(redis, halt->reached.position);
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;
    struct halt found = {0};
    if (reply_count(reply) > 0) {
        snprintf(found.reason, sizeof found.reason, "%s", reply_string(reply_at(reply, 0)));
        found.at_ms = reply_number(reply_at(reply, 1));
        found.reached.epoch = epoch_of(reply_optional_string(reply_at(reply, 2)));
        found.reached.position = reply_optional_entry(reply_at(reply, 3));
    }
    if (!reply_check(reply, error))
        return false;
    *halt = found;
    return true;
}

static bool call_with_recovery(struct redis *redis, struct recovery recovery, struct error *error)
{
    redis_add_entry(redis, recovery.undone_to);
    redis_add_number(redis, recovery.rehold);
    return redis_call(redis, error);
}

bool redis_note_recovery(struct redis *redis, struct recovery recovery, struct error *error)
{
    redis_begin_function(redis, "_note_recovery");
    return call_with_recovery(redis, recovery, error);
}

bool redis_resume(struct redis *redis, struct entry_id after, struct recovery recovery,
                  struct error *error)
{
    redis_begin_function(redis, "_resume");
    redis_add(redis, redis_config(redis)->mysql.database);
    redis_add_entry(redis, after);
    return call_with_recovery(redis, recovery, error);
}

bool redis_finish_redo(struct redis *redis, int64_t term, int64_t mark, struct error *error)
{
    redis_begin_fenced(redis, "_finish_redo", term);
    redis_add_number(redis, mark);
    return redis_call(redis, error);
}

bool fail_halted(const char *reason, struct error *error)
{
    if (strcmp(reason, HALT_RESTORED) == 0)
        return FAIL(error, ERROR_HALTED,
                    "MySQL was restored: it has less than likesync has stored in it. Events wait "
                    "in Redis. Once the dump has loaded, run `likesync resume`");
    return FAIL(error, ERROR_HALTED,
                "likesync is paused. Events wait in Redis. To go on, run `likesync resume`");
}
