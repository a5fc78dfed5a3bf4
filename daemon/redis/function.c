#include "redis/function.h"

#include "redis/call.h"
#include "redis/status.h"

static struct redisContext *dial(void *data)
{
    struct caller *caller = data;
    return redis_dial_primary(caller->redis, &caller->dial_error);
}

void caller_open(struct caller *caller, const struct config *config, int64_t timeout_ms)
{
    caller->redis = redis_new(config);
    caller->client = memory_checked(likesync_open_dial(dial, caller, config->stream));
    likesync_set_deadline(caller->client, timeout_ms);
}

void caller_close(struct caller *caller)
{
    likesync_close(caller->client);
    redis_free(caller->redis);
}

static bool timed_out(struct caller *caller, struct error *error)
{
    error_set(error, ERROR_COLD, "%s", likesync_error(caller->client));
    struct stream_status status;
    struct error unused;
    if (redis_read_status(caller->redis, &status, &unused))
        error_wrap(error, "timed out, and the daemon is %s", status.state);
    return false;
}

bool caller_succeeded(struct caller *caller, enum likesync_status status, struct error *error)
{
    const char *address = redis_config(caller->redis)->redis.address;
    const char *text = likesync_error(caller->client);
    switch (status) {
    case LIKESYNC_OK:
        return true;
    case LIKESYNC_COLD:
        return timed_out(caller, error);
    case LIKESYNC_INVALID:
        return FAIL(error, ERROR_INPUT, "%s", text);
    case LIKESYNC_BACKLOG:
        return FAIL(error, ERROR_SERVER, "%s", text);
    case LIKESYNC_UNREACHABLE:
        *error = caller->dial_error;
        return FAIL_WITHIN(error, "Redis at %s", address);
    case LIKESYNC_LOST:
        return FAIL(error, ERROR_SERVER, "Redis at %s: %s; the call may have been carried out",
                    address, text);
    default:
        return FAIL(error, ERROR_SERVER, "Redis at %s: %s", address, text);
    }
}
