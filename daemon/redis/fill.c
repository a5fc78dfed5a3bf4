#include "redis/fill.h"

#include "redis/call.h"

#include <stdio.h>
#include <string.h>

enum { SAMPLE_SIZE = 250 };

static const char *const queue_names[] = {"now", "soon", "bulk"};

/* Items that no view explains, as after a change of config, go to `strays`. So do those of a view
 * that rests, unless a tool counts on them: a caller asks again, and so does the sweep. */
static void parse_items(const struct model *model, struct reply texts, enum queue queue,
                        const bool *resting, struct wanted *wanted, struct list *strays)
{
    for (size_t i = 0; i < reply_count(texts); i++) {
        const char *text = reply_string(reply_at(texts, i));
        struct item *item = arena_new(&wanted->arena, sizeof *item);
        bool known = item_parse(model, text, item);
        if (known && !resting[item->view->index])
            list_append_in(&wanted->arena, &wanted->items[queue], item);
        else if (!known || queue != QUEUE_BULK)
            list_append_in(&wanted->arena, strays, arena_string(&wanted->arena, text));
    }
}

bool redis_read_wanted(struct redis *redis, int64_t term, bool background, const bool *resting,
                       struct wanted *wanted, struct error *error)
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

void wanted_free(struct wanted *wanted)
{
    arena_free(&wanted->arena);
}

bool redis_request(struct redis *redis, const struct view *view, const struct list *items,
                   int64_t *waiting, struct error *error)
{
    redis_begin_function(redis, "_request");
    if (view) {
        redis_add(redis, view->name);
        redis_add_subjects(redis, items);
    }
    return redis_call_for_number(redis, waiting, error);
}

static void begin_fill(struct redis *redis, const char *name, const struct fill *fill,
                       const struct view *view)
{
    redis_begin_fenced(redis, name, fill->term);
    redis_add(redis, fill->snapshot.epoch.text);
    redis_add_entry(redis, fill->snapshot.position);
    redis_add(redis, view->name);
}

bool redis_fill_flags(struct redis *redis, const struct fill *fill, const struct view *view,
                      const struct list *pairs, struct error *error)
{
    begin_fill(redis, "_fill_values", fill, view);
    for (size_t i = 0; i < pairs->count; i++) {
        const struct pair *pair = pairs->items[i];
        redis_add(redis, subject_of(pair->id, pair->user).text);
        redis_add_number(redis, pair->holds);
    }
    return redis_call(redis, error);
}

bool redis_fill_tallies(struct redis *redis, const struct fill *fill, const struct view *view,
                        const struct list *tallies, struct error *error)
{
    begin_fill(redis, "_fill_values", fill, view);
    redis_add_tallies(redis, tallies);
    return redis_call(redis, error);
}

bool redis_adjust(struct redis *redis, int64_t term, const struct view *view,
                  const struct list *tallies, struct error *error)
{
    redis_begin_fenced(redis, "_adjust", term);
    redis_add(redis, view->name);
    redis_add_tallies(redis, tallies);
    return redis_call(redis, error);
}

static void advance(struct staging *staging, const char *reply)
{
    if (strcmp(reply, "lost") == 0) {
        staging->phase = STAGING_NEW;
    } else if (strcmp(reply, "done") == 0) {
        staging->phase = STAGING_DONE;
    } else {
        staging->phase = reply[0] ? STAGING_OVERLAY : STAGING_MEMBERS;
        snprintf(staging->cursor, sizeof staging->cursor, "%s", reply);
    }
}

bool redis_fill_members(struct redis *redis, const struct fill *fill, const struct item *item,
                        const struct list *members, bool more, struct staging *staging,
                        struct error *error)
{
    begin_fill(redis, "_fill_members", fill, item->view);
    redis_add(redis, item->subject.text);
    redis_add_number(redis, staging->phase == STAGING_NEW);
    if (staging->phase == STAGING_OVERLAY)
        redis_add(redis, staging->cursor);
    else
        redis_add(redis, more ? "" : "0");
    for (size_t i = 0; i < members->count; i++) {
        const struct member *member = members->items[i];
        if (item->view->sorted)
            redis_add_number(redis, member->since_ms);
        redis_add(redis, member->id);
    }
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;
    const char *progress = reply_string(reply);
    if (!reply_check(reply, error))
        return false;
    advance(staging, progress);
    return true;
}
