/* Finds the keys that need a fill although no caller asked for one: lua/upkeep.lua and
 * lua/resync.lua. Each call with the leader's term makes one short step.
 *
 * A walk through every cached key. It follows a loss of data in Redis, a restore, a replay or a
 * change of settings, and then has every key read again; or a forget, and then only those that the
 * forgotten id was in. */
#ifndef FILL_RESYNC_H
#define FILL_RESYNC_H

#include "fill/fill.h"

/* For a tool that has changed rows: the leader reads every cached key again. */
MUST_CHECK bool redis_ask_resync(struct redis *redis, struct error *error);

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
