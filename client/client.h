/* A client and its connection. Names that the files share have the public prefix too, since a
 * static library cannot hide them. */
#ifndef CLIENT_CLIENT_H
#define CLIENT_CLIENT_H

#include "likesync.h"

#include <hiredis.h>

struct likesync {
    redisContext *context; /* NULL while there is no connection */
    likesync_dial *dial;   /* NULL if the context is borrowed */
    void *dial_data;

    char *host; /* likesync_open's, as are: */
    int port, timeout_ms;

    char *stream;
    int64_t deadline_ms;
    char error[512];
};

/* Keeps the text for likesync_error, and returns the status. */
enum likesync_status likesync_fail(struct likesync *client, enum likesync_status status,
                                   const char *text);

/* On success there is a context that has not broken, as far as can be seen. */
enum likesync_status likesync_ensure_connected(struct likesync *client);

/* Leaves a borrowed context alone. */
void likesync_hang_up(struct likesync *client);

#endif
