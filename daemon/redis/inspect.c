#include "redis/inspect.h"

#include "redis/call.h"

struct list number_readings_new(const struct list *items, struct arena *arena)
{
    struct list readings = {0};
    for (size_t i = 0; i < items->count; i++) {
        struct number_reading *reading = arena_new(arena, sizeof *reading);
        reading->item = items->items[i];
        reading->tally.id = reading->item->subject.text;
        list_append_in(arena, &readings, reading);
    }
    return readings;
}

/* Takes nil, an integer or a string. */
static const char *copy_value(struct reply reply, struct arena *arena)
{
    if (reply_is_integer(reply))
        return arena_string(arena, digits_of(reply_number(reply)).text);
    return reply_is_nil(reply) ? NULL : arena_string(arena, reply_string(reply));
}

bool redis_inspect_pairs(struct redis *redis, const struct view *view, const struct list *readings,
                         struct arena *arena, struct error *error)
{
    redis_begin_function(redis, "_inspect_pairs");
    redis_add(redis, view->name);
    for (size_t i = 0; i < readings->count; i++) {
        const struct pair *pair = readings->items[i];
        redis_add(redis, pair->id);
        redis_add(redis, pair->user);
    }
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;
    for (size_t i = 0; i < readings->count; i++)
        ((struct pair_reading *)readings->items[i])->cached = copy_value(reply_at(reply, i), arena);
    return reply_check(reply, error);
}

bool redis_inspect_numbers(struct redis *redis, const struct view *view,
                           const struct list *readings, struct arena *arena, struct entry_id *last,
                           struct error *error)
{
    redis_begin_function(redis, "_inspect_numbers");
    redis_add(redis, view->name);
    for (size_t i = 0; i < readings->count; i++)
        redis_add(redis, ((const struct tally *)readings->items[i])->id);
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;

    *last = reply_entry(reply_at(reply, 0));
    for (size_t i = 0; i < readings->count; i++)
        ((struct number_reading *)readings->items[i])->cached =
            copy_value(reply_at(reply_at(reply, 1), i), arena);
    return reply_check(reply, error);
}

bool redis_keep_missing(struct redis *redis, const struct view *view, struct list *items,
                        struct error *error)
{
    redis_begin_function(redis, "_inspect_existence");
    redis_add(redis, view->name);
    redis_add_subjects(redis, items);
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;

    size_t kept = 0;
    for (size_t i = 0; i < items->count; i++)
        if (!reply_bool(reply_at(reply, i)))
            items->items[kept++] = items->items[i];
    items->count = kept;
    return reply_check(reply, error);
}
