#include "redis/connect.h"

#include "base/clock.h"
#include "base/thread.h"
#include "redis/reply.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

enum { TIMEOUT_MAX_MS = 500 }; /* There are others to ask. */

bool redis_fail_context(const redisContext *context, int64_t timeout_ms, struct error *error)
{
    if (errno == EAGAIN && context->err != REDIS_ERR_EOF && context->err != REDIS_ERR_OTHER)
        return FAIL(error, ERROR_SERVER, "no answer within %s", duration_of(timeout_ms).text);
    return FAIL(error, ERROR_SERVER, "%s", context->errstr);
}

/* Takes the reply, and frees it. Redis quotes the arguments of a command that it does not know. */
static bool accepted(const struct connect_options *dial, const redisContext *context,
                     const char *what, redisReply *reply, struct error *error)
{
    if (!reply)
        return redis_fail_context(context, dial->timeout_ms, error);
    bool ok = reply->type != REDIS_REPLY_ERROR ||
              FAIL(error, ERROR_SERVER, "it refuses %s: %s", what,
                   strstr(reply->str, "unknown command") ? "unknown command" : reply->str);
    freeReplyObject(reply);
    return ok;
}

static bool log_in(const struct connect_options *dial, redisContext *context, struct error *error)
{
    const char *password = dial->login->password ? dial->login->password : "";
    const char *user = dial->login->user ? dial->login->user : "default";
    return (!dial->login->user && !password[0]) ||
           accepted(dial, context, "the user or password",
                    redisCommand(context, "AUTH %s %s", user, password), error);
}

static bool select_db(const struct connect_options *dial, redisContext *context,
                      struct error *error)
{
    return dial->db == 0 || accepted(dial, context, "the db",
                                     redisCommand(context, "SELECT %d", (int)dial->db), error);
}

redisContext *redis_open_context(const struct connect_options *dial, struct error *error)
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

void sentinel_close(struct sentinel *sentinel)
{
    redisFree(sentinel->context);
    sentinel->context = NULL;
}

static bool read_answer(const redisReply *node, struct primary *primary, struct error *error)
{
    if (node->type == REDIS_REPLY_ERROR)
        return FAIL(error, ERROR_SERVER, "%s", node->str);
    struct reply reply = {node, &(struct reply_source){"Sentinel", "GET-MASTER-ADDR-BY-NAME"}};
    if (reply_is_nil(reply))
        return FAIL(error, ERROR_SERVER, "it knows no master of that name");
    snprintf(primary->host, sizeof primary->host, "%s", reply_string(reply_at(reply, 0)));
    primary->port = reply_number(reply_at(reply, 1));
    return reply_check(reply, error);
}

static bool ask(struct sentinel *sentinel, const struct connect_options *dial, const char *master,
                struct primary *primary, struct error *error)
{
    heartbeat_beat();
    if (!sentinel->context)
        sentinel->context = redis_open_context(dial, error);
    if (!sentinel->context)
        return false;
    redisReply *reply =
        redisCommand(sentinel->context, "SENTINEL GET-MASTER-ADDR-BY-NAME %s", master);
    bool ok = reply ? read_answer(reply, primary, error)
                    : redis_fail_context(sentinel->context, dial->timeout_ms, error);
    freeReplyObject(reply);
    return ok;
}

bool sentinel_find_primary(struct sentinel *sentinel, const struct server_config *server,
                           struct primary *primary, struct error *error)
{
    const struct list *endpoints = &server->sentinel.endpoints;
    struct connect_options dial = {.tls = &server->tls,
                                   .login = &server->sentinel.login,
                                   .timeout_ms = MIN(server->timeout_ms, TIMEOUT_MAX_MS)};
    /* One that was connected gets a second try, since it may only have restarted. */
    for (size_t tries = endpoints->count + (sentinel->context != NULL); tries > 0; tries--) {
        dial.endpoint = *(const struct endpoint *)endpoints->items[sentinel->index];
        if (ask(sentinel, &dial, server->sentinel.master, primary, error))
            return true;
        sentinel_close(sentinel);
        sentinel->index = (sentinel->index + 1) % endpoints->count;
    }
    return FAIL_WITHIN(error, "no Sentinel names it, the last being %s:%" PRId64,
                       dial.endpoint.host, dial.endpoint.port);
}
