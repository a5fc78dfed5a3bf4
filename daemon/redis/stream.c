#include "redis/stream.h"

#include "redis/call.h"
#include "redis/leader.h"

#include <stdlib.h>

enum { PAGE_ENTRIES = 1000, USUAL_FIELDS = 32 };

static void add_entry(struct batch *batch, struct reply reply)
{
    struct reply fields = reply_at(reply, 1);
    size_t count = reply_count(fields);
    struct span usual[USUAL_FIELDS];
    struct span *spans = count <= USUAL_FIELDS ? usual : memory_new(count * sizeof *spans);
    for (size_t i = 0; i < count; i++)
        spans[i] = reply_span(reply_at(fields, i));
    batch_add(batch, &(struct entry){reply_entry(reply_at(reply, 0)), spans, count});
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
    redis_add(redis, redis_config(redis)->stream);
    redis_add_entry(redis, batch->last);
    redis_add_entry(redis, until);
    redis_add(redis, "COUNT");
    redis_add_number(redis, (int64_t)count);
    struct reply page;
    if (!redis_call_for_reply(redis, &page, error))
        return false;
    size_t found = reply_count(page);
    if (known && (found == 0 ||
                  entry_id_compare(reply_entry(reply_at(reply_at(page, 0), 0)), batch->last) != 0))
        return reply_check(page, error) && fail_gap(batch->last, error);

    for (size_t i = known; i < found; i++)
        add_entry(batch, reply_at(page, i));
    *more = found == count || batch->closed;
    return reply_check(page, error) &&
           (known || found == 0 || batch->repeated || check_start(redis, error));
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
    return redis_call_for_entry(redis, last, error);
}

bool redis_read_entry(struct redis *redis, struct entry_id entry, struct batch *batch,
                      struct error *error)
{
    redis_begin(redis, "XRANGE");
    redis_add(redis, redis_config(redis)->stream);
    redis_add_entry(redis, entry);
    redis_add_entry(redis, entry);
    struct reply page;
    if (!redis_call_for_reply(redis, &page, error))
        return false;
    if (reply_count(page) > 0)
        add_entry(batch, reply_at(page, 0));
    return reply_check(page, error);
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
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;
    for (size_t i = 0; i < events->count; i++)
        entries[i] = reply_entry(reply_at(reply, i));
    return reply_check(reply, error);
}
