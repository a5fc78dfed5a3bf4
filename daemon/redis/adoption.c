#include "redis/adoption.h"

#include "redis/call.h"

#include <stdlib.h>

/* Of all the views, or of those that are chosen. */
static void add_patterns(struct redis *redis, const bool *chosen)
{
    const struct list *views = &redis_config(redis)->model.views;
    for (size_t i = 0; i < views->count; i++)
        if (!chosen || chosen[i])
            redis_add(redis, ((const struct view *)views->items[i])->pattern);
}

bool redis_read_adoption(struct redis *redis, struct witness *witness, struct error *error)
{
    redis_begin_function(redis, "_read_adoption");
    add_patterns(redis, NULL);
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;

    witness->rehold = reply_bool(reply_at(reply, 0));
    witness->same_stream = reply_bool(reply_at(reply, 1));
    for (size_t i = 0; i < redis_config(redis)->model.views.count; i++)
        witness->adopted[i] = reply_bool(reply_at(reply, i + 2));
    return reply_check(reply, error);
}

bool redis_is_held(struct redis *redis, const struct relation *relation, bool *held,
                   struct error *error)
{
    struct witness witness = {memory_new(redis_config(redis)->model.views.count * sizeof(bool))};
    bool ok = redis_read_adoption(redis, &witness, error);
    *held = relation_is_held(relation, witness.adopted);
    free(witness.adopted);
    return ok;
}

bool redis_publish_adoption(struct redis *redis, const bool *adopted, struct error *error)
{
    redis_begin_function(redis, "_publish_adoption");
    add_patterns(redis, adopted);
    return redis_call(redis, error);
}

bool redis_find_foreign(struct redis *redis, const struct view *view, const struct list *items,
                        bool *foreign, struct error *error)
{
    redis_begin_function(redis, "_find_foreign");
    redis_add(redis, view->name);
    redis_add_subjects(redis, items);
    return redis_call_for_bool(redis, foreign, error);
}

static void add_pairs(struct redis *redis, const struct view *view, const struct list *pairs)
{
    for (size_t i = 0; i < pairs->count; i++) {
        const struct pair *pair = pairs->items[i];
        redis_add(redis, pair->id);
        redis_add(redis, pair->user);
        if (view->sorted)
            redis_add_number(redis, pair->since_ms);
        else
            redis_add(redis, "");
    }
}

static void begin_import(struct redis *redis, const char *name, const char *mode,
                         const struct view *view)
{
    redis_begin_function(redis, name);
    redis_add(redis, mode);
    redis_add(redis, view->name);
}

bool redis_import_pairs(struct redis *redis, const struct view *view, const struct list *pairs,
                        bool dry, int64_t *taken, struct error *error)
{
    begin_import(redis, "_import_pairs", dry ? "dry" : "store", view);
    add_pairs(redis, view, pairs);
    int64_t count = 0;
    bool ok = redis_call_for_number(redis, &count, error);
    *taken += count;
    return ok;
}

bool redis_retime_pairs(struct redis *redis, const struct view *view, const struct list *pairs,
                        struct error *error)
{
    begin_import(redis, "_import_pairs", "retime", view);
    redis_add_number(redis, view->relation->pairs.time.min_ms);
    add_pairs(redis, view, pairs);
    return redis_call(redis, error);
}

bool redis_import_counts(struct redis *redis, const struct view *view, const struct list *tallies,
                         bool dry, struct count_findings *found, struct error *error)
{
    begin_import(redis, "_import_counts", dry ? "dry" : "store", view);
    redis_add_tallies(redis, tallies);
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;

    found->higher = reply_number(reply_at(reply, 0));
    found->unreadable = reply_number(reply_at(reply, 1));
    return reply_check(reply, error);
}
