/* A slow walk through a view's recently named keys, which queues those that are missing or about to
 * expire.
 *
 * Listens for the bell that a waiting caller rings, and for Redis's expiry notifications.
 * Both only make refills quicker, so a lost message does no harm. */
#ifndef FILL_KEEP_WARM_H
#define FILL_KEEP_WARM_H

#include "views/keys.h"

/* Starts zeroed. */
struct keep_warm {
    struct cursor cursor;
    int64_t due_ms; /* of its next step, on the steady clock */
};

/* Takes a step if one is due. */
MUST_CHECK bool keep_warm_step(struct keep_warm *sweep, struct redis *redis, int64_t term,
                               const struct view *view, struct error *error);

/* Waits for messages until the time is up or a stop is asked for. Adds the keys that have expired
 * to the page. The connection serves for nothing else. */
MUST_CHECK bool redis_listen(struct redis *redis, int64_t duration_ms, struct key_page *expired,
                             struct error *error);

/* Asks for those of these keys that are kept. */
MUST_CHECK bool redis_note_expired(struct redis *redis, int64_t term, const struct key_page *keys,
                                   struct error *error);

#endif
