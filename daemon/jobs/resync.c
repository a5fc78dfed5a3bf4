#include "jobs/resync.h"

#include "base/clock.h"
#include "base/log.h"
#include "redis/upkeep.h"

enum { BULK_QUEUE_MAX = 10000, IDLE_POLL_MS = 50, QUEUE_POLL_MS = 5 };

static bool begin(struct resync *resync, struct filler *filler, struct error *error)
{
    bool due = false;
    if (!redis_begin_resync(filler->redis, filler->fill.term, &due, &resync->all, error))
        return false;
    if (due) {
        fills_abandon(filler); /* What they have staged may be what this is about. */
        resync->phase = resync->all ? RESYNC_OVERLAYS : RESYNC_KEYS;
    } else {
        resync->due_ms = clock_steady_ms() + IDLE_POLL_MS;
    }
    return true;
}

static bool visit_page(struct resync *resync, struct filler *filler, struct error *error)
{
    struct key_scan scan = {.markers = true, .cursor = resync->cursor};
    struct key_page page;
    bool ok = redis_scan_keys(filler->redis, &scan, &page, error) &&
              redis_visit(filler->redis, filler->fill.term, &page, error);
    key_page_close(&page);
    if (ok) {
        resync->cursor = scan.cursor;
        resync->phase = scan.cursor.at == 0 ? RESYNC_FILLS : RESYNC_KEYS;
    }
    return ok;
}

static bool finish(struct resync *resync, struct filler *filler, struct error *error)
{
    if (!redis_finish_resync(filler->redis, filler->fill.term, error))
        return false;
    if (resync->all)
        log_info("the cache is refreshed");
    resync->phase = RESYNC_IDLE;
    return true;
}

bool resync_step(struct resync *resync, struct filler *filler, struct error *error)
{
    if (clock_steady_ms() < resync->due_ms)
        return true;
    if (resync->phase == RESYNC_IDLE)
        return begin(resync, filler, error);
    if (resync->phase == RESYNC_OVERLAYS) {
        if (!redis_clean_overlays(filler->redis, filler->fill.term, &resync->cursor, error))
            return false;
        resync->phase = resync->cursor.at == 0 ? RESYNC_KEYS : RESYNC_OVERLAYS;
        return true;
    }
    int64_t waiting = 0;
    if (!redis_request(filler->redis, NULL, NULL, &waiting, error))
        return false;
    if (waiting <= (resync->phase == RESYNC_KEYS ? BULK_QUEUE_MAX : 0))
        return (resync->phase == RESYNC_KEYS ? visit_page : finish)(resync, filler, error);
    resync->due_ms = clock_steady_ms() + QUEUE_POLL_MS;
    return true;
}
