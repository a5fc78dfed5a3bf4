/* A slow walk through a view's recently named keys, which queues those that are missing or about to
 * expire. */
#ifndef JOBS_SWEEP_H
#define JOBS_SWEEP_H

#include "redis/keys.h"

/* Starts zeroed. */
struct sweep {
    struct cursor cursor;
    int64_t due_ms; /* of its next step, on the steady clock */
};

/* Takes a step if one is due. */
MUST_CHECK bool sweep_step(struct sweep *sweep, struct redis *redis, int64_t term,
                           const struct view *view, struct error *error);

#endif
