#include "redis/upkeep.h"

#include "redis/call.h"

/* Calls the function with a view and some of its subjects, for all the keys. */
static bool call_for_keys(struct redis *redis, const char *name, int64_t term,
                          const struct key_page *keys, struct error *error)
{
    const struct list *views = &redis->config->model.views;
    for (size_t i = 0; i < views->count; i++) {
        for (size_t start = 0; start < keys->items[i].count; start += SWEEP_STEP) {
            struct list piece = list_slice(&keys->items[i], start, SWEEP_STEP);
            redis_begin_fenced(redis, name, term);
            redis_add(redis, ((const struct view *)views->items[i])->name);
            redis_add_subjects(redis, &piece);
            if (!redis_call(redis, error))
                return false;
        }
    }
    return true;
}

bool redis_note_expired(struct redis *redis, int64_t term, const struct key_page *keys,
                        struct error *error)
{
    return call_for_keys(redis, "_expired", term, keys, error);
}

/* Ends the command with the cursor, and moves that to the one which the reply starts with. */
static const redisReply *scan(struct redis *redis, struct cursor *cursor, struct error *error)
{
    redis_add_cursor(redis, cursor->at);
    const redisReply *reply = redis_call(redis, error);
    if (reply)
        cursor->at = reply_cursor(reply);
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

bool redis_ask_resync(struct redis *redis, struct error *error)
{
    redis_begin_function(redis, "_ask_resync");
    redis_add(redis, "all");
    return redis_call(redis, error) != NULL;
}

bool redis_begin_resync(struct redis *redis, int64_t term, bool *due, bool *all,
                        struct error *error)
{
    redis_begin_fenced(redis, "_begin_resync", term);
    const redisReply *reply = redis_call(redis, error);
    *due = reply && reply_number(reply_at(reply, 0)) == 1;
    *all = reply && reply_number(reply_at(reply, 1)) == 1;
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

bool redis_visit(struct redis *redis, int64_t term, const struct key_page *keys,
                 struct error *error)
{
    return call_for_keys(redis, "_visit", term, keys, error);
}

bool redis_finish_resync(struct redis *redis, int64_t term, struct error *error)
{
    redis_begin_fenced(redis, "_finish_resync", term);
    return redis_call(redis, error) != NULL;
}
