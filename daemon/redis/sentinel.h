/* Asks Sentinel which Redis is the primary. For one thread. */
#ifndef REDIS_SENTINEL_H
#define REDIS_SENTINEL_H

#include "config/config.h"

#include <hiredis.h>

struct primary {
    char host[256];
    int64_t port;
};

/* Starts zeroed. */
struct sentinel {
    redisContext *context; /* to the one that answered last, which is: */
    size_t index;
};

/* Tries each in turn. */
MUST_CHECK bool sentinel_find_primary(struct sentinel *sentinel, const struct server_config *server,
                                      struct primary *primary, struct error *error);
void sentinel_close(struct sentinel *sentinel);

#endif
