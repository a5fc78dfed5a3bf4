#include "redis/install.h"

#include "base/embedded.h"
#include "redis/call.h"
#include "redis/settings.h"

#include <stdlib.h>
#include <string.h>

bool redis_check_format(struct redis *redis, struct error *error)
{
    redis_begin(redis, "HGET");
    redis_add_key(redis, "state");
    redis_add(redis, "format");
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;
    int64_t format = reply_optional_number(reply);
    if (format > LIKESYNC_FORMAT)
        return FAIL(error, ERROR_INPUT,
                    "Redis holds format %d, and this release knows up to %d: upgrade likesync",
                    (int)format, LIKESYNC_FORMAT);
    return reply_check(reply, error);
}

bool redis_check_database(struct redis *redis, struct error *error)
{
    const struct config *config = redis_config(redis);
    redis_begin(redis, "HGET");
    redis_add_key(redis, "state");
    redis_add(redis, "database");
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;
    const char *database = reply_optional_string(reply);
    if (database[0] && strcmp(database, config->mysql.database) != 0)
        return FAIL(error, ERROR_INPUT,
                    "the stream %s feeds the database %s, not %s: choose another `stream` or Redis "
                    "`db`. To move it for good, run `likesync resume` with this config",
                    config->stream, database, config->mysql.database);
    return reply_check(reply, error);
}

static bool is_current(struct reply version)
{
    int64_t revision = reply_number(reply_at(version, 0));
    return revision > embedded_library_revision ||
           strcmp(reply_string(reply_at(version, 1)), embedded_library_digest) == 0;
}

bool redis_install_library(struct redis *redis, struct error *error)
{
    if (!redis_check_format(redis, error))
        return false;
    redis_begin_function(redis, "_version");
    struct reply version;
    bool installed = redis_call_for_reply(redis, &version, error);
    if (redis_refused_with(redis, "unknown command"))
        return FAIL(error, ERROR_SERVER,
                    "Redis at %s has no FCALL: likesync needs Redis 7 or later, or Valkey",
                    redis_config(redis)->redis.address);
    if (!installed && !redis_refused_with(redis, "Function not found"))
        return false;
    if (installed && is_current(version))
        return reply_check(version, error);

    redis_begin(redis, "FUNCTION");
    redis_add(redis, "LOAD");
    redis_add(redis, "REPLACE");
    redis_add(redis, embedded_library);
    return redis_call(redis, error) || FAIL_WITHIN(error, "installing the functions");
}

bool redis_install_settings(struct redis *redis, const char *owner, bool *in_force,
                            struct error *error)
{
    const struct config *config = redis_config(redis);
    char *settings = redis_settings(&config->model);
    redis_begin_function(redis, "_configure");
    redis_add(redis, owner);
    redis_add_number(redis, LIKESYNC_FORMAT);
    redis_add(redis, settings);
    redis_add_number(redis, config->keep_ms);
    redis_add_number(redis, config->backlog_limit);
    free(settings);
    return redis_call_for_bool(redis, in_force, error);
}

bool redis_has_settings(struct redis *redis, bool *in_force, struct error *error)
{
    char *settings = redis_settings(&redis_config(redis)->model);
    redis_begin_function(redis, "_has_settings");
    redis_add(redis, settings);
    free(settings);
    return redis_call_for_bool(redis, in_force, error);
}
