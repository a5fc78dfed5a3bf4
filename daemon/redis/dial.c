#include "redis/dial.h"

#include "base/clock.h"
#include "redis/tls.h"

#include <errno.h>
#include <string.h>

bool redis_fail_context(const redisContext *context, int64_t timeout_ms, struct error *error)
{
    if (errno == EAGAIN && context->err != REDIS_ERR_EOF && context->err != REDIS_ERR_OTHER)
        return FAIL(error, ERROR_SERVER, "no answer within %s", duration_of(timeout_ms).text);
    return FAIL(error, ERROR_SERVER, "%s", context->errstr);
}

/* Takes the reply, and frees it. Redis quotes the arguments of a command that it does not know. */
static bool accepted(const struct dial *dial, const redisContext *context, const char *what,
                     redisReply *reply, struct error *error)
{
    if (!reply)
        return redis_fail_context(context, dial->timeout_ms, error);
    bool ok = reply->type != REDIS_REPLY_ERROR ||
              FAIL(error, ERROR_SERVER, "it refuses %s: %s", what,
                   strstr(reply->str, "unknown command") ? "unknown command" : reply->str);
    freeReplyObject(reply);
    return ok;
}

static bool log_in(const struct dial *dial, redisContext *context, struct error *error)
{
    const char *password = dial->login->password ? dial->login->password : "";
    const char *user = dial->login->user ? dial->login->user : "default";
    return (!dial->login->user && !password[0]) ||
           accepted(dial, context, "the user or password",
                    redisCommand(context, "AUTH %s %s", user, password), error);
}

static bool select_db(const struct dial *dial, redisContext *context, struct error *error)
{
    return dial->db == 0 || accepted(dial, context, "the db",
                                     redisCommand(context, "SELECT %d", (int)dial->db), error);
}

redisContext *redis_dial(const struct dial *dial, struct error *error)
{
    if (dial->tls->on && !tls_is_built_in(error))
        return NULL;
    const struct endpoint *to = &dial->endpoint;
    struct timeval timeout = {dial->timeout_ms / 1000, dial->timeout_ms % 1000 * 1000};
    redisContext *context =
        memory_checked(dial->socket ? redisConnectUnixWithTimeout(dial->socket, timeout)
                                    : redisConnectWithTimeout(to->host, (int)to->port, timeout));
    /* That timeout covers only connecting. */
    if (context->err || redisSetTimeout(context, timeout) != REDIS_OK ||
        (!dial->socket && redisEnableKeepAlive(context) != REDIS_OK))
        redis_fail_context(context, dial->timeout_ms, error);
    else if ((!dial->tls->on || tls_begin(context, dial->tls, to->host, error)) &&
             log_in(dial, context, error) && select_db(dial, context, error))
        return context;
    redisFree(context);
    return NULL;
}
