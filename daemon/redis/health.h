/* What `check` finds out about Redis. It needs neither the functions nor their settings. Each of
 * these fails only if the server does. */
#ifndef REDIS_HEALTH_H
#define REDIS_HEALTH_H

#include "base/findings.h"
#include "redis/connection.h"

/* The server's version and settings, and the stream's owner. */
MUST_CHECK bool redis_check_health(struct redis *redis, struct findings *findings,
                                   struct error *error);

/* Looks for keys that likesync cannot read, and for events in a stream of another name. Gives up
 * after so many steps through each type of key. */
MUST_CHECK bool redis_check_keys(struct redis *redis, int64_t steps, struct findings *findings,
                                 struct error *error);

#endif
