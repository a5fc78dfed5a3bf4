#include "redis/upkeep.h"

#include "redis/call.h"

/* Calls the function with a view and some of its subjects, for all the keys. */
static bool call_for_keys(struct redis *redis, const char *name, int64_t term,
                          const struct key_page *keys, struct error *error)
{
    const struct list *views = &redis_config(redis)->model.views;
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
static bool scan(struct redis *redis, struct cursor *cursor, struct reply *reply,
                 struct error *error)
{
    redis_add_cursor(redis, cursor->at);
    if (!redis_call_for_reply(redis, reply, error))
        return false;
    cursor->at = reply_cursor(*reply);
    return reply_check(*reply, error);
}

bool redis_sweep(struct redis *redis, int64_t term, const struct view *view, int64_t margin_ms,
                 struct cursor *cursor, int64_t *kept, struct error *error)
{
    redis_begin_fenced(redis, "_sweep", term);
    redis_add(redis, view->name);
    redis_add_number(redis, margin_ms);
    struct reply reply;
    if (!scan(redis, cursor, &reply, error))
        return false;
    *kept = reply_number(reply_at(reply, 1));
    return reply_check(reply, error);
}

bool redis_ask_resync(struct redis *redis, struct error *error)
{
    redis_begin_function(redis, "_ask_resync");
    redis_add(redis, "all");
    return redis_call(redis, error);
}

bool redis_begin_resync(struct redis *redis, int64_t term, bool *due, bool *all,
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
        if (!scan(redis, &cursor, &reply, error))
            return false;
    } while (cursor.at != 0);
    return true;
}

bool redis_clean_overlays(struct redis *redis, int64_t term, struct cursor *cursor,
                          struct error *error)
{
    struct cursor next = *cursor;
    redis_begin_fenced(redis, "_find_overlays", term);
    struct reply reply;
    if (!scan(redis, &next, &reply, error))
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

bool redis_visit(struct redis *redis, int64_t term, const struct key_page *keys,
                 struct error *error)
{
    return call_for_keys(redis, "_visit", term, keys, error);
}

bool redis_finish_resync(struct redis *redis, int64_t term, struct error *error)
{
    redis_begin_fenced(redis, "_finish_resync", term);
    return redis_call(redis, error);
}
