#include "jobs/upkeep.h"

#include "base/clock.h"
#include "base/log.h"
#include "redis/fill.h"
#include "redis/leader.h"
#include "redis/upkeep.h"

#include <stdlib.h>

enum { BULK_QUEUE_MAX = 10000, RESYNC_PAUSE_MS = 10 };

struct sweep {
    struct cursor cursor;
    int64_t due_ms;
};

struct upkeep {
    const struct model *model;
    int64_t term;
    enum { RESYNC_UNKNOWN, RESYNC_OVERLAYS, RESYNC_KEYS, RESYNC_FILLS, RESYNC_DONE } resync;
    struct cursor cursor;  /* of the resync */
    struct sweep sweeps[]; /* one for each view */
};

struct upkeep *upkeep_new(const struct model *model, int64_t term)
{
    struct upkeep *upkeep = memory_new(sizeof *upkeep + model->views.count * sizeof(struct sweep));
    upkeep->model = model;
    upkeep->term = term;
    return upkeep;
}

void upkeep_free(struct upkeep *upkeep)
{
    free(upkeep);
}

/* A pass takes a twentieth of the keys' lifetime, so each is seen at least twice in its last
 * eighth. Its steps are spread over that time. */
static bool sweep_step(const struct upkeep *upkeep, struct redis *redis, const struct view *view,
                       struct sweep *sweep, struct error *error)
{
    int64_t life_ms = view->ttl_ms > 0 ? MIN(view->ttl_ms, DAY_MS) : DAY_MS;
    int64_t kept = 0;
    if (!redis_sweep(redis, upkeep->term, view, life_ms / 8, &sweep->cursor, &kept, error))
        return false;
    sweep->due_ms = clock_steady_ms() + life_ms / 20 / (kept / SCAN_STEP + 1);
    return true;
}

/* Sets `*next_ms` to when it can go on. A resync becomes due only as a term begins. */
static bool resync_step(struct upkeep *upkeep, struct redis *redis, int64_t *next_ms,
                        struct error *error)
{
    bool due = false;
    int64_t waiting = 0;
    *next_ms = 0;
    switch (upkeep->resync) {
    case RESYNC_UNKNOWN:
        if (!redis_check_term(redis, upkeep->term, &due, error))
            return false;
        upkeep->resync = due ? RESYNC_OVERLAYS : RESYNC_DONE;
        return true;
    case RESYNC_OVERLAYS:
        if (!redis_clean_overlays(redis, upkeep->term, &upkeep->cursor, error))
            return false;
        upkeep->resync = upkeep->cursor.at == 0 ? RESYNC_KEYS : RESYNC_OVERLAYS;
        return true;
    case RESYNC_KEYS:
    case RESYNC_FILLS:
        break;
    case RESYNC_DONE:
        *next_ms = INT64_MAX;
        return true;
    }

    if (!redis_request(redis, NULL, NULL, &waiting, error))
        return false;
    if (waiting > (upkeep->resync == RESYNC_KEYS ? BULK_QUEUE_MAX : 0)) {
        *next_ms = clock_steady_ms() + RESYNC_PAUSE_MS;
    } else if (upkeep->resync == RESYNC_KEYS) {
        if (!redis_queue_cached(redis, upkeep->term, &upkeep->cursor, error))
            return false;
        upkeep->resync = upkeep->cursor.at == 0 ? RESYNC_FILLS : RESYNC_KEYS;
    } else {
        if (!redis_finish_resync(redis, upkeep->term, error))
            return false;
        upkeep->resync = RESYNC_DONE;
        log_info("the cache is refreshed");
    }
    return true;
}

bool upkeep_step(struct upkeep *upkeep, struct redis *redis, int64_t *next_ms, struct error *error)
{
    if (!resync_step(upkeep, redis, next_ms, error))
        return false;
    for (size_t i = 0; i < upkeep->model->views.count; i++) {
        struct sweep *sweep = &upkeep->sweeps[i];
        if (clock_steady_ms() >= sweep->due_ms &&
            !sweep_step(upkeep, redis, upkeep->model->views.items[i], sweep, error))
            return false;
        *next_ms = MIN(*next_ms, sweep->due_ms);
    }
    return true;
}
