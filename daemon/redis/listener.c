#include "redis/listener.h"

#include "base/stop.h"
#include "redis/call.h"

#include <stdio.h>

static bool subscribe(struct redis *redis, struct error *error)
{
    char expired[48];
    snprintf(expired, sizeof expired, "__keyevent@%d__:expired",
             (int)redis_config(redis)->redis.db);
    redis_begin(redis, "SUBSCRIBE");
    redis_add_key(redis, "bell");
    redis_add(redis, expired);
    return redis_call(redis, error);
}

struct listening {
    const struct config *config;
    struct key_page *expired;
};

/* The payload of a wakeup is empty, which is no view's key. */
static void take_expired_key(void *context, struct span key)
{
    const struct listening *listening = context;
    key_page_add(listening->expired, listening->config, key, false);
}

bool redis_listen(struct redis *redis, int64_t duration_ms, struct key_page *expired,
                  struct error *error)
{
    if (!redis_is_connected(redis))
        return subscribe(redis, error);
    return redis_read_messages(redis, duration_ms, take_expired_key,
                               &(struct listening){redis_config(redis), expired}, error);
}
