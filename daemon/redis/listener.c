#include "redis/listener.h"

#include "base/stop.h"
#include "redis/call.h"

#include <stdio.h>

enum { READS_MAX = 64 }; /* of 16 KB each, before the caller gets a turn */

static bool subscribe(struct redis *redis, struct error *error)
{
    char expired[48];
    snprintf(expired, sizeof expired, "__keyevent@%d__:expired", (int)redis->config->redis.db);
    redis_begin(redis, "SUBSCRIBE");
    redis_add_key(redis, "bell");
    redis_add(redis, expired);
    return redis_call(redis, error) != NULL;
}

static bool read_messages(struct redis *redis, struct key_page *expired, struct error *error)
{
    if (redisBufferRead(redis->context) != REDIS_OK)
        return redis_lost(redis, error);
    void *message = NULL;
    while (redisGetReplyFromReader(redis->context, &message) == REDIS_OK) {
        if (!message)
            return true;
        /* The bell's is empty. */
        key_page_add(expired, redis->config, reply_span(reply_at(message, 2)), false);
        freeReplyObject(message);
    }
    return redis_lost(redis, error);
}

bool redis_listen(struct redis *redis, int64_t duration_ms, struct key_page *expired,
                  struct error *error)
{
    if (!redis->context)
        return subscribe(redis, error);
    if (!redis_connect(redis, error))
        return false;
    for (int i = 0; i < READS_MAX && stop_wait(i == 0 ? duration_ms : 0, redis->context->fd); i++)
        if (!read_messages(redis, expired, error))
            return false;
    return true;
}
