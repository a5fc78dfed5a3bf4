#include "redis/stream.h"

#include "redis/call.h"
#include "redis/leader.h"

#include <stdlib.h>

enum { PAGE_ENTRIES = 1000, USUAL_FIELDS = 32 };

static void add_entry(struct batch *batch, const redisReply *reply)
{
    const redisReply *fields = reply_at(reply, 1);
    struct span usual[USUAL_FIELDS];
    struct span *spans =
        fields->elements <= USUAL_FIELDS ? usual : memory_new(fields->elements * sizeof *spans);
    for (size_t i = 0; i < fields->elements; i++)
        spans[i] = reply_span(fields->element[i]);
    batch_add(batch, &(struct entry){reply_entry(reply_at(reply, 0)), spans, fields->elements});
    if (spans != usual)
        free(spans);
}

static bool fail_gap(struct entry_id position, struct error *error)
{
    return FAIL(error, ERROR_DEPOSED, "the stream no longer reaches back to entry %s",
                entry_id_format(position).text);
}

/* Before the first entry there is none to look for, so Redis compares its counts. */
static bool check_start(struct redis *redis, struct error *error)
{
    struct checkpoint start = {0};
    struct standing standing;
    return redis_read_standing(redis, &start, &standing, error) &&
           (standing.unbroken || fail_gap(start.position, error));
}

bool redis_read_page(struct redis *redis, struct batch *batch, struct entry_id until, size_t most,
                     bool *more, struct error *error)
{
    /* A page begins with the last entry that we have. A trim takes the oldest entries first, so
     * while that one is there, so are all after it. */
    size_t known = entry_id_is_start(batch->last) ? 0 : 1;
    size_t count = known + MIN(most, PAGE_ENTRIES);
    redis_begin(redis, "XRANGE");
    redis_add(redis, redis->config->stream);
    redis_add_entry(redis, batch->last);
    redis_add_entry(redis, until);
    redis_add(redis, "COUNT");
    redis_add_number(redis, (int64_t)count);
    const redisReply *page = redis_call(redis, error);
    if (!page)
        return false;
    if (known && entry_id_compare(reply_entry(reply_at(reply_at(page, 0), 0)), batch->last) != 0)
        return fail_gap(batch->last, error);

    for (size_t i = known; i < page->elements; i++)
        add_entry(batch, page->element[i]);
    *more = page->elements == count || batch->closed;
    return known || page->elements == 0 || batch->repeated || check_start(redis, error);
}

bool redis_append_orders(struct redis *redis, enum order_kind kind, const struct type *type,
                         const char *verb, const struct list *ids, struct entry_id *last,
                         struct error *error)
{
    redis_begin_function(redis, "_order");
    redis_add(redis, order_kind_name(kind));
    redis_add(redis, type->name);
    redis_add(redis, verb);
    redis_add_all(redis, ids);
    const redisReply *reply = redis_call(redis, error);
    if (reply)
        *last = reply_entry(reply);
    return reply != NULL;
}

bool redis_read_entry(struct redis *redis, struct entry_id entry, struct batch *batch,
                      struct error *error)
{
    redis_begin(redis, "XRANGE");
    redis_add(redis, redis->config->stream);
    redis_add_entry(redis, entry);
    redis_add_entry(redis, entry);
    const redisReply *page = redis_call(redis, error);
    if (page && page->elements > 0)
        add_entry(batch, page->element[0]);
    return page != NULL;
}

bool redis_append_again(struct redis *redis, struct entry_id read_to, const struct list *events,
                        struct entry_id *entries, struct error *error)
{
    redis_begin_function(redis, "_retry");
    redis_add_entry(redis, read_to);
    for (size_t i = 0; i < events->count; i++) {
        const struct event *event = events->items[i];
        redis_add(redis, event->adds ? event->relation->verb : event->relation->undo_verb);
        redis_add(redis, event->relation->type->name);
        redis_add(redis, event->id);
        redis_add(redis, event->user);
        redis_add_number(redis, event->at_ms);
    }
    const redisReply *reply = redis_call(redis, error);
    for (size_t i = 0; reply && i < events->count; i++)
        entries[i] = reply_entry(reply_at(reply, i));
    return reply != NULL;
}
