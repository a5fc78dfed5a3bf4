#include "redis/status.h"

#include "redis/call.h"
#include "redis/install.h"

#include <stdio.h>

enum { STATE, LEASE, TIME, INFO };

/* A transaction, so that the figures fit together. */
static const redisReply *read_together(struct redis *redis, struct error *error)
{
    redis_begin(redis, "MULTI");
    if (!redis_call(redis, error))
        return NULL;
    redis_begin(redis, "HMGET");
    redis_add_key(redis, "state");
    const char *fields[] = {"settled", "consumed", "resync", "restored", "lost_at"};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        redis_add(redis, fields[i]);
    if (!redis_call(redis, error))
        return NULL;
    redis_begin(redis, "HGET");
    redis_add_key(redis, "lease");
    redis_add(redis, "state");
    if (!redis_call(redis, error))
        return NULL;
    redis_begin(redis, "TIME");
    if (!redis_call(redis, error))
        return NULL;
    redis_begin(redis, "XINFO"); /* Of a missing stream this is an error, which reads as empty. */
    redis_add(redis, "STREAM");
    redis_add(redis, redis->config->stream);
    if (!redis_call(redis, error))
        return NULL;
    redis_begin(redis, "EXEC");
    return redis_call(redis, error);
}

static int64_t age_ms(struct entry_id entry, int64_t now_ms)
{
    return entry.ms < (uint64_t)now_ms ? now_ms - (int64_t)entry.ms : 0;
}

static bool read_lag(struct redis *redis, int64_t now_ms, struct stream_status *status,
                     struct error *error)
{
    char after[1 + sizeof(struct entry_id_text)];
    snprintf(after, sizeof after, "(%s", entry_id_format(status->settled).text);
    redis_begin(redis, "XRANGE");
    redis_add(redis, redis->config->stream);
    redis_add(redis, after);
    redis_add(redis, "+");
    redis_add(redis, "COUNT");
    redis_add(redis, "1");
    const redisReply *page = redis_call(redis, error);
    if (page && page->elements > 0)
        status->lag_ms = age_ms(reply_entry(reply_at(page->element[0], 0)), now_ms);
    return page != NULL;
}

bool redis_read_status(struct redis *redis, struct stream_status *status, struct error *error)
{
    const redisReply *all = redis_check_format(redis, error) ? read_together(redis, error) : NULL;
    if (!all)
        return false;
    const redisReply *state = reply_at(all, STATE);
    const redisReply *info = reply_at(all, INFO);
    const redisReply *time = reply_at(all, TIME);
    int64_t now_ms =
        reply_number(reply_at(time, 0)) * 1000 + reply_number(reply_at(time, 1)) / 1000;
    int64_t length = reply_number(reply_field(info, "length"));
    int64_t added = reply_number(reply_field(info, "entries-added"));
    struct entry_id first = reply_entry(reply_at(reply_field(info, "first-entry"), 0));

    *status = (struct stream_status){
        .settled = reply_entry(reply_at(state, 0)),
        .last = reply_entry(reply_at(reply_field(info, "last-entry"), 0)),
        .retained_since_ms = length > 0 ? now_ms - age_ms(first, now_ms) : now_ms,
        .sound = reply_is_nil(reply_at(state, 2)),
        .restored = !reply_is_nil(reply_at(state, 3)),
        .lost_at_ms = reply_number(reply_at(state, 4)),
    };
    const redisReply *lease = reply_at(all, LEASE);
    snprintf(status->state, sizeof status->state, "%s",
             reply_is_nil(lease) ? "stopped" : reply_string(lease));

    if (entry_id_compare(status->settled, first) < 0 ||
        entry_id_compare(status->settled, status->last) > 0) {
        /* Nothing is settled yet, or someone has removed the settled entry. */
        status->backlog = length;
        status->sound = status->sound && entry_id_is_start(status->settled);
    } else if (entry_id_compare(status->settled, status->last) < 0) {
        status->backlog = MAX(MIN(added - reply_number(reply_at(state, 1)), length), 1);
    }
    return status->backlog == 0 || read_lag(redis, now_ms, status, error);
}
