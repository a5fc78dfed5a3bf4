#include "jobs/sweep.h"

#include "base/clock.h"
#include "redis/upkeep.h"

/* A pass takes a twentieth of the keys' lifetime, so each is seen at least twice in its last
 * eighth. Its steps are spread over that time. */
bool sweep_step(struct sweep *sweep, struct redis *redis, int64_t term, const struct view *view,
                struct error *error)
{
    int64_t life_ms = view->ttl_ms > 0 ? MIN(view->ttl_ms, DAY_MS) : DAY_MS;
    int64_t kept = 0;
    if (clock_steady_ms() < sweep->due_ms)
        return true;
    if (!redis_sweep(redis, term, view, life_ms / 8, &sweep->cursor, &kept, error))
        return false;
    sweep->due_ms = clock_steady_ms() + life_ms / 20 / (kept / SWEEP_STEP + 1);
    return true;
}
