/* Finds the keys that need a fill although no caller asked for one: lua/upkeep.lua and
 * lua/resync.lua. Each call with the leader's term makes one short step.
 *
 * A walk through every cached key. It follows a loss of data in Redis, a restore, a replay or a
 * change of settings, and then has every key read again; or a forget, and then only those that the
 * forgotten id was in. */
#include "base/log.h"
#include "fill/fill.h"
#include "fill/queues.h"

enum { BULK_QUEUE_MAX = 10000, IDLE_POLL_MS = 50, QUEUE_POLL_MS = 5 };

bool redis_ask_resync(struct redis *redis, struct error *error)
{
    redis_begin_function(redis, "_ask_resync");
    redis_add(redis, "all");
    return redis_call(redis, error);
}

/* Says whether a resync is due, and whether it is of all keys. If so, it has begun. */
static bool redis_begin_resync(struct redis *redis, int64_t term, bool *due, bool *all,
                               struct error *error)
{
    redis_begin_fenced(redis, "_begin_resync", term);
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;
    *due = reply_bool(reply_at(reply, 0));
    *all = reply_bool(reply_at(reply, 1));
    return reply_check(reply, error);
}

static bool clean_overlay(struct redis *redis, int64_t term, const char *key, struct error *error)
{
    struct cursor cursor = {0};
    do {
        redis_begin_fenced(redis, "_clean_overlay", term);
        redis_add(redis, key);
        struct reply reply;
        if (!redis_call_with_cursor(redis, &cursor, &reply, error))
            return false;
    } while (cursor.at != 0);
    return true;
}

/* Drops the pending writes whose entries are gone from the stream. */
static bool redis_clean_overlays(struct redis *redis, int64_t term, struct cursor *cursor,
                                 struct error *error)
{
    struct cursor next = *cursor;
    redis_begin_fenced(redis, "_find_overlays", term);
    struct reply reply;
    if (!redis_call_with_cursor(redis, &next, &reply, error))
        return false;

    struct arena arena = {0};
    struct list keys = {0};
    for (size_t i = 0; i < reply_count(reply_at(reply, 1)); i++)
        list_append(&keys, arena_string(&arena, reply_string(reply_at(reply_at(reply, 1), i))));
    bool ok = reply_check(reply, error);
    for (size_t i = 0; ok && i < keys.count; i++)
        ok = clean_overlay(redis, term, keys.items[i], error);
    list_release(&keys);
    arena_free(&arena);
    if (ok)
        *cursor = next;
    return ok;
}

/* Drops these keys, or queues them in bulk, as the resync needs. */
static bool redis_visit(struct redis *redis, int64_t term, const struct key_page *keys,
                        struct error *error)
{
    return redis_call_for_keys(redis, "_visit", term, keys, error);
}

static bool redis_finish_resync(struct redis *redis, int64_t term, struct error *error)
{
    redis_begin_fenced(redis, "_finish_resync", term);
    return redis_call(redis, error);
}

static bool begin(struct resync *resync, struct filler *filler, struct error *error)
{
    bool due = false;
    if (!redis_begin_resync(filler->fill.redis, filler->fill.term, &due, &resync->all, error))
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
    bool ok = redis_scan_keys(filler->fill.redis, &scan, &page, error) &&
              redis_visit(filler->fill.redis, filler->fill.term, &page, error);
    key_page_close(&page);
    if (ok) {
        resync->cursor = scan.cursor;
        resync->phase = scan.cursor.at == 0 ? RESYNC_FILLS : RESYNC_KEYS;
    }
    return ok;
}

static bool finish(struct resync *resync, struct filler *filler, struct error *error)
{
    if (!redis_finish_resync(filler->fill.redis, filler->fill.term, error))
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
        if (!redis_clean_overlays(filler->fill.redis, filler->fill.term, &resync->cursor, error))
            return false;
        resync->phase = resync->cursor.at == 0 ? RESYNC_KEYS : RESYNC_OVERLAYS;
        return true;
    }
    int64_t waiting = 0;
    if (!redis_request(filler->fill.redis, NULL, NULL, &waiting, error))
        return false;
    if (waiting <= (resync->phase == RESYNC_KEYS ? BULK_QUEUE_MAX : 0))
        return (resync->phase == RESYNC_KEYS ? visit_page : finish)(resync, filler, error);
    resync->due_ms = clock_steady_ms() + QUEUE_POLL_MS;
    return true;
}
