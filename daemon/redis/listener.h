/* Listens for the bell that a waiting caller rings, and for Redis's expiry notifications.
 * Both only make refills quicker, so a lost message does no harm. */
#ifndef REDIS_LISTENER_H
#define REDIS_LISTENER_H

#include "redis/keys.h"

/* Waits for messages until the time is up or a stop is asked for. Adds the keys that have expired
 * to the page. The connection serves for nothing else. */
MUST_CHECK bool redis_listen(struct redis *redis, int64_t duration_ms, struct key_page *expired,
                             struct error *error);

#endif
