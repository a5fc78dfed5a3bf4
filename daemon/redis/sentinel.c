#include "redis/sentinel.h"

#include "base/pulse.h"
#include "redis/dial.h"
#include "redis/reply.h"

#include <inttypes.h>
#include <stdio.h>

enum { TIMEOUT_MAX_MS = 500 }; /* There are others to ask. */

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

static bool ask(struct sentinel *sentinel, const struct dial *dial, const char *master,
                struct primary *primary, struct error *error)
{
    pulse_beat();
    if (!sentinel->context)
        sentinel->context = redis_dial(dial, error);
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
    struct dial dial = {.tls = &server->tls,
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
