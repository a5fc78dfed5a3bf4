#include "redis/call.h"

#include "base/clock.h"
#include "redis/dial.h"

#include <stdlib.h>
#include <string.h>

/* Long enough to see that an event is too long, and for any reply that we use. */
enum { STRING_MAX = 2 * LIKESYNC_EVENT_MAX };

enum { ASK_SENTINEL_EVERY_MS = 1000, ASK_AFTER_SILENCE_MS = 10000 };

struct redis *redis_new(const struct config *config)
{
    struct redis *redis = memory_new(sizeof *redis);
    redis->config = config;
    return redis;
}

void redis_free(struct redis *redis)
{
    redis_disconnect(redis);
    sentinel_close(&redis->sentinel);
    freeReplyObject(redis->reply);
    text_free(&redis->arguments);
    free(redis);
}

const struct model *redis_model(const struct redis *redis)
{
    return &redis->config->model;
}

void redis_disconnect(struct redis *redis)
{
    redisFree(redis->context);
    redis->context = NULL;
}

bool redis_lost(struct redis *redis, struct error *error)
{
    const struct server_config *server = &redis->config->redis;
    redis_fail_context(redis->context, server->timeout_ms, error);
    redis_disconnect(redis);
    return FAIL_WITHIN(error, "Redis at %s", server->address);
}

/* Anyone can put huge values in the stream, and a page of them must not fill our memory. */
static void *build_short_string(const redisReadTask *task, char *bytes, size_t length)
{
    const redisReplyObjectFunctions *usual = task->privdata;
    return usual->createString(task, bytes, MIN(length, STRING_MAX));
}

static void shorten_strings(struct redis *redis)
{
    redisReader *reader = redis->context->reader;
    redis->reply_builders = *reader->fn;
    redis->reply_builders.createString = build_short_string;
    reader->privdata = reader->fn;
    reader->fn = &redis->reply_builders;
}

/* A primary that Sentinel has replaced may go on answering. The move is a failure like any other,
 * since the new one may be behind: a leader must look at both servers again. */
static bool check_primary(struct redis *redis, struct error *error)
{
    if (clock_steady_ms() < redis->ask_sentinel_ms)
        return true;
    struct primary now;
    bool answered = sentinel_find_primary(&redis->sentinel, &redis->config->redis, &now, error);
    redis->ask_sentinel_ms =
        clock_steady_ms() + (answered ? ASK_SENTINEL_EVERY_MS : ASK_AFTER_SILENCE_MS);
    if (!answered ||
        (now.port == redis->primary.port && strcmp(now.host, redis->primary.host) == 0))
        return true;
    redis_disconnect(redis);
    return FAIL(error, ERROR_SERVER, "it has moved to %s:%d", now.host, (int)now.port);
}

redisContext *redis_dial_primary(struct redis *redis, struct error *error)
{
    const struct server_config *server = &redis->config->redis;
    struct dial dial = {server->socket, server->endpoint, &server->tls,
                        &server->login, server->db,       server->timeout_ms};
    if (server->sentinel.master) {
        if (!sentinel_find_primary(&redis->sentinel, server, &redis->primary, error))
            return NULL;
        dial.endpoint = (struct endpoint){redis->primary.host, redis->primary.port};
        redis->ask_sentinel_ms = clock_steady_ms() + ASK_SENTINEL_EVERY_MS;
    }
    return redis_dial(&dial, error);
}

static bool open_connection(struct redis *redis, struct error *error)
{
    redis->context = redis_dial_primary(redis, error);
    if (redis->context)
        shorten_strings(redis);
    return redis->context != NULL;
}

bool redis_connect(struct redis *redis, struct error *error)
{
    const struct server_config *server = &redis->config->redis;
    bool ok = redis->context ? !server->sentinel.master || check_primary(redis, error)
                             : open_connection(redis, error);
    return ok || FAIL_WITHIN(error, "Redis at %s", server->address);
}

void redis_doubt_primary(struct redis *redis)
{
    redis->ask_sentinel_ms = 0;
}
