#include "redis/call.h"

#include "base/clock.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Long enough to see that an event is too long, and for any reply that we use. */
enum { STRING_MAX = 2 * LIKESYNC_EVENT_MAX };

struct redis *redis_new(const struct config *config)
{
    struct redis *redis = memory_new(sizeof *redis);
    redis->config = config;
    return redis;
}

void redis_free(struct redis *redis)
{
    redis_disconnect(redis);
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
    if (redis->context->err == REDIS_ERR_IO && errno == EAGAIN)
        error_set(error, ERROR_SERVER, "no answer within %s", duration_of(server->timeout_ms).text);
    else
        error_set(error, ERROR_SERVER, "%s", redis->context->errstr);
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

/* Takes the reply to `command`, and frees it. */
static bool greeted(struct redis *redis, const char *command, redisReply *reply,
                    struct error *error)
{
    if (!reply)
        return redis_lost(redis, error);
    bool accepted = reply->type != REDIS_REPLY_ERROR;
    if (!accepted) {
        error_set(error, ERROR_SERVER, "Redis at %s refuses %s: %s", redis->config->redis.address,
                  command, reply->str);
        redis_disconnect(redis);
    }
    freeReplyObject(reply);
    return accepted;
}

static bool log_in(struct redis *redis, struct error *error)
{
    const struct server_config *server = &redis->config->redis;
    const char *password = server->password ? server->password : "";
    if (!server->user && !password[0])
        return true;
    const char *user = server->user ? server->user : "default";
    return greeted(redis, "the user or password",
                   redisCommand(redis->context, "AUTH %s %s", user, password), error);
}

static bool select_db(struct redis *redis, struct error *error)
{
    int db = (int)redis->config->redis.db;
    return db == 0 ||
           greeted(redis, "the db", redisCommand(redis->context, "SELECT %d", db), error);
}

bool redis_connect(struct redis *redis, struct error *error)
{
    if (redis->context)
        return true;
    const struct server_config *server = &redis->config->redis;
    struct timeval timeout = {server->timeout_ms / 1000, server->timeout_ms % 1000 * 1000};
    redis->context = memory_checked(
        server->socket ? redisConnectUnixWithTimeout(server->socket, timeout)
                       : redisConnectWithTimeout(server->host, (int)server->port, timeout));
    /* That timeout covers only connecting. */
    if (redis->context->err || redisSetTimeout(redis->context, timeout) != REDIS_OK ||
        (!server->socket && redisEnableKeepAlive(redis->context) != REDIS_OK))
        return redis_lost(redis, error);
    shorten_strings(redis);
    return log_in(redis, error) && select_db(redis, error);
}
