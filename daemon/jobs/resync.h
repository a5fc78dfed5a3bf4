/* A walk through every cached key. It follows a loss of data in Redis, a restore, a replay or a
 * change of settings, and then has every key read again; or a forget, and then only those that the
 * forgotten id was in. */
#ifndef JOBS_RESYNC_H
#define JOBS_RESYNC_H

#include "jobs/fills.h"
#include "redis/keys.h"

/* Starts zeroed with each term. */
struct resync {
    enum { RESYNC_IDLE, RESYNC_OVERLAYS, RESYNC_KEYS, RESYNC_FILLS } phase;
    bool all;
    struct cursor cursor;
    int64_t due_ms; /* of its next step, on the steady clock */
};

/* Takes a step if one is due. */
MUST_CHECK bool resync_step(struct resync *resync, struct filler *filler, struct error *error);

#endif
