#include "redis/upkeep.h"

#include "redis/call.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

bool redis_note_expired(struct redis *redis, int64_t term, const struct list *keys,
                        struct error *error)
{
    for (size_t start = 0; start < keys->count; start += SCAN_STEP) {
        struct list piece = list_slice(keys, start, SCAN_STEP);
        redis_begin_fenced(redis, "_expired", term);
        redis_add_all(redis, &piece);
        if (!redis_call(redis, error))
            return false;
    }
    return true;
}

/* Ends the command with the cursor, and moves that to the one which the reply starts with. */
static const redisReply *scan(struct redis *redis, struct cursor *cursor, struct error *error)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, cursor->at);
    redis_add(redis, digits);
    const redisReply *reply = redis_call(redis, error);
    if (reply)
        cursor->at = strtoull(reply_string(reply_at(reply, 0)), NULL, 10);
    return reply;
}

bool redis_sweep(struct redis *redis, int64_t term, const struct view *view, int64_t margin_ms,
                 struct cursor *cursor, int64_t *kept, struct error *error)
{
    redis_begin_fenced(redis, "_sweep", term);
    redis_add(redis, view->name);
    redis_add_number(redis, margin_ms);
    const redisReply *reply = scan(redis, cursor, error);
    *kept = reply ? reply_number(reply_at(reply, 1)) : 0;
    return reply != NULL;
}

static bool clean_overlay(struct redis *redis, int64_t term, const char *key, struct error *error)
{
    struct cursor cursor = {0};
    do {
        redis_begin_fenced(redis, "_clean_overlay", term);
        redis_add(redis, key);
        if (!scan(redis, &cursor, error))
            return false;
    } while (cursor.at != 0);
    return true;
}

bool redis_clean_overlays(struct redis *redis, int64_t term, struct cursor *cursor,
                          struct error *error)
{
    struct cursor next = *cursor;
    redis_begin_fenced(redis, "_find_overlays", term);
    const redisReply *reply = scan(redis, &next, error);
    if (!reply)
        return false;

    struct arena arena = {0};
    struct list keys = {0};
    reply_copy_strings(reply_at(reply, 1), &arena, &keys);
    bool ok = true;
    for (size_t i = 0; ok && i < keys.count; i++)
        ok = clean_overlay(redis, term, keys.items[i], error);
    list_release(&keys);
    arena_free(&arena);
    if (ok)
        *cursor = next;
    return ok;
}

bool redis_queue_cached(struct redis *redis, int64_t term, struct cursor *cursor,
                        struct error *error)
{
    redis_begin_fenced(redis, "_resync", term);
    return scan(redis, cursor, error) != NULL;
}

bool redis_finish_resync(struct redis *redis, int64_t term, struct error *error)
{
    redis_begin_fenced(redis, "_finish_resync", term);
    return redis_call(redis, error) != NULL;
}
