/* Calls the functions that applications call, as they do: through liblikesync. */
#ifndef REDIS_FUNCTION_H
#define REDIS_FUNCTION_H

#include "redis/connection.h"

#include <likesync.h>

struct caller {
    struct likesync *client;
    struct redis *redis; /* for anything else that has to be asked */
    struct error dial_error;
};

/* The client dials as the config says. The caller must stay where it is until it is closed. */
void caller_open(struct caller *caller, const struct config *config, int64_t timeout_ms);
void caller_close(struct caller *caller);

/* Takes the status of the client's last call, and describes any failure. */
MUST_CHECK bool caller_succeeded(struct caller *caller, enum likesync_status status,
                                 struct error *error);

#endif
