#include "fill/queues.h"

enum { SAMPLE_SIZE = 250 };

static const char *const queue_names[] = {"now", "soon", "bulk"};

/* Items that no view explains, as after a change of config, go to `strays`. So do those of a view
 * that rests, unless a tool counts on them: a caller asks again, and so does the sweep. */
static void parse_items(const struct model *model, struct reply texts, enum queue queue,
                        const bool *resting, struct queued_keys *wanted, struct list *strays)
{
    for (size_t i = 0; i < reply_count(texts); i++) {
        const char *text = reply_string(reply_at(texts, i));
        struct view_key *item = arena_new(&wanted->arena, sizeof *item);
        bool known = view_key_parse(model, text, item);
        if (known && !resting[item->view->index])
            list_append_in(&wanted->arena, &wanted->items[queue], item);
        else if (!known || queue != QUEUE_BULK)
            list_append_in(&wanted->arena, strays, arena_string(&wanted->arena, text));
    }
}

bool redis_read_queued_keys(struct redis *redis, int64_t term, bool background, const bool *resting,
                            struct queued_keys *wanted, struct error *error)
{
    redis_begin_fenced(redis, "_wanted", term);
    redis_add_number(redis, SAMPLE_SIZE);
    redis_add_number(redis, background ? SAMPLE_SIZE : 0);
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;

    wanted->fillable = !reply_is_nil(reply_at(reply, 0));
    wanted->position = reply_optional_entry(reply_at(reply, 0));

    struct list strays[QUEUE_COUNT] = {0};
    for (enum queue queue = 0; queue < QUEUE_COUNT; queue++)
        parse_items(&redis_config(redis)->model, reply_at(reply, 1 + queue), queue, resting, wanted,
                    &strays[queue]);
    if (!reply_check(reply, error))
        return false;

    for (enum queue queue = 0; queue < QUEUE_COUNT; queue++) {
        redis_begin_fenced(redis, "_discard", term);
        redis_add(redis, queue_names[queue]);
        redis_add_all(redis, &strays[queue]);
        if (strays[queue].count > 0 && !redis_call(redis, error))
            return false;
    }
    return true;
}

void queued_keys_free(struct queued_keys *wanted)
{
    arena_free(&wanted->arena);
}

bool redis_request(struct redis *redis, const struct view *view, const struct list *items,
                   int64_t *waiting, struct error *error)
{
    redis_begin_function(redis, "_request");
    if (view) {
        redis_add(redis, view->name);
        redis_add_key_ids(redis, items);
    }
    return redis_call_for_number(redis, waiting, error);
}

bool redis_call_for_keys(struct redis *redis, const char *name, int64_t term,
                         const struct key_page *keys, struct error *error)
{
    const struct list *views = &redis_config(redis)->model.views;
    for (size_t i = 0; i < views->count; i++) {
        for (size_t start = 0; start < keys->items[i].count; start += KEYS_PER_CALL) {
            struct list chunk = list_slice(&keys->items[i], start, KEYS_PER_CALL);
            redis_begin_fenced(redis, name, term);
            redis_add(redis, ((const struct view *)views->items[i])->name);
            redis_add_key_ids(redis, &chunk);
            if (!redis_call(redis, error))
                return false;
        }
    }
    return true;
}
