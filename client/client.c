#include "client.h"

#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_DEADLINE_MS = 1000 };

static struct likesync *client_new(const char *stream)
{
    struct likesync *client = calloc(1, sizeof *client);
    if (!client)
        return NULL;
    client->deadline_ms = DEFAULT_DEADLINE_MS;
    client->stream = strdup(stream ? stream : LIKESYNC_DEFAULT_STREAM);
    if (client->stream)
        return client;
    free(client);
    return NULL;
}

static redisContext *dial_address(void *data)
{
    const struct likesync *client = data;
    const char *host = client->host;
    struct timeval timeout = {client->timeout_ms / 1000, client->timeout_ms % 1000 * 1000};
    bool local = host[0] == '/';
    redisContext *context = NULL;
    if (client->timeout_ms > 0)
        context = local ? redisConnectUnixWithTimeout(host, timeout)
                        : redisConnectWithTimeout(host, client->port, timeout);
    else
        context = local ? redisConnectUnix(host) : redisConnect(host, client->port);
    if (!context || context->err)
        return context;

    fcntl(context->fd, F_SETFD, FD_CLOEXEC);
    /* That timeout covers only connecting. If this fails, it sets the context's error. */
    if (client->timeout_ms > 0)
        redisSetTimeout(context, timeout);
    return context;
}

struct likesync *likesync_open(const char *host, int port, int timeout_ms, const char *stream)
{
    struct likesync *client = likesync_open_dial(dial_address, NULL, stream);
    if (!client)
        return NULL;
    client->dial_data = client;
    client->port = port;
    client->timeout_ms = timeout_ms;
    client->host = strdup(host ? host : "");
    if (client->host)
        return client;
    likesync_close(client);
    return NULL;
}

struct likesync *likesync_open_dial(likesync_dial *dial, void *data, const char *stream)
{
    struct likesync *client = client_new(stream);
    if (client) {
        client->dial = dial;
        client->dial_data = data;
    }
    return client;
}

struct likesync *likesync_open_context(redisContext *context, const char *stream)
{
    struct likesync *client = client_new(stream);
    if (client)
        client->context = context;
    return client;
}

void likesync_close(struct likesync *client)
{
    if (!client)
        return;
    likesync_hang_up(client);
    free(client->host);
    free(client->stream);
    free(client);
}

void likesync_set_deadline(struct likesync *client, int64_t deadline_ms)
{
    client->deadline_ms = deadline_ms;
}

const char *likesync_error(const struct likesync *client)
{
    return client->error;
}

enum likesync_status likesync_fail(struct likesync *client, enum likesync_status status,
                                   const char *text)
{
    snprintf(client->error, sizeof client->error, "%s", text);
    return status;
}

void likesync_hang_up(struct likesync *client)
{
    if (client->dial) {
        redisFree(client->context);
        client->context = NULL;
    }
}

/* Redis says nothing unasked, so a socket that is readable between calls has been closed. To see
 * that before sending spares a toggle the doubt, after a restart or an idle timeout. */
static bool was_closed(const redisContext *context)
{
    struct pollfd watch = {context->fd, POLLIN, 0};
    return poll(&watch, 1, 0) > 0;
}

enum likesync_status likesync_ensure_connected(struct likesync *client)
{
    if (client->dial && (!client->context || was_closed(client->context))) {
        likesync_hang_up(client);
        client->context = client->dial(client->dial_data);
    }
    if (!client->context)
        return likesync_fail(client, LIKESYNC_UNREACHABLE, "cannot connect to Redis");
    if (!client->context->err)
        return LIKESYNC_OK;
    snprintf(client->error, sizeof client->error, "no connection to Redis: %s",
             client->context->errstr);
    likesync_hang_up(client);
    return LIKESYNC_UNREACHABLE;
}
