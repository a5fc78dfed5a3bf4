#include "redis/settle.h"

#include "base/fault.h"
#include "redis/call.h"

enum { CALL_SIZE = 200 }; /* pairs or authors */

static void begin(struct redis *redis, const char *name, int64_t term, const struct batch *batch)
{
    redis_begin_fenced(redis, name, term);
    redis_add_entry(redis, batch->last);
}

static bool has_times(const struct relation *relation)
{
    return relation->views[VIEW_BY_TARGET].sorted || relation->views[VIEW_BY_USER].sorted;
}

/* A pair that MySQL has refused to import stays in its key, which is the only copy. */
static void add_time(struct redis *redis, const struct change *change, bool timed)
{
    const struct event *last = change->events.items[change->events.count - 1];
    if (!change->pair.holds && !last->imported)
        redis_add(redis, "");
    else if (timed)
        redis_add_number(redis, change->pair.holds ? change->pair.since_ms : last->at_ms);
    else
        redis_add(redis, "0");
}

static void add_target(struct redis *redis, const struct target *target, const struct list *changes,
                       bool timed, bool last)
{
    redis_add(redis, target->tally.id);
    /* Until its last pair is settled, the overlay has writes that the count already includes. */
    if (last)
        redis_add_number(redis, target->tally.count);
    else
        redis_add(redis, "");
    redis_add_number(redis, (int64_t)changes->count);
    for (size_t i = 0; i < changes->count; i++)
        redis_add(redis, ((const struct pair *)changes->items[i])->user);
    for (size_t i = 0; i < changes->count; i++)
        add_time(redis, changes->items[i], timed);
}

static bool settle_part(struct redis *redis, int64_t term, const struct batch *batch,
                        const struct part *part, struct error *error)
{
    size_t index = 0; /* the next target */
    size_t done = 0;  /* how many of its pairs are sent */
    while (index < part->targets.count) {
        begin(redis, "_settle_pairs", term, batch);
        redis_add(redis, part->relation->name);
        for (size_t room = CALL_SIZE; room > 0 && index < part->targets.count;) {
            const struct target *target = part->targets.items[index];
            struct list changes = list_slice(&target->changes, done, room);
            room -= MAX(changes.count, 1);
            done += changes.count;
            bool last = done == target->changes.count;
            add_target(redis, target, &changes, has_times(part->relation), last);
            if (last) {
                index++;
                done = 0;
            }
        }
        if (!redis_call(redis, error))
            return false;
        fault_point("mid-settle");
    }
    return true;
}

bool redis_settle_pairs(struct redis *redis, int64_t term, const struct batch *batch,
                        struct error *error)
{
    for (size_t i = 0; i < batch->model->relations.count; i++)
        if (!settle_part(redis, term, batch, &batch->parts[i], error))
            return false;
    return true;
}

bool redis_settle_authors(struct redis *redis, int64_t term, const struct batch *batch,
                          const struct list *authors, struct list *unknown, struct error *error)
{
    for (size_t start = 0; start < authors->count; start += CALL_SIZE) {
        struct list piece = list_slice(authors, start, CALL_SIZE);
        begin(redis, "_settle_authors", term, batch);
        for (size_t i = 0; i < piece.count; i++) {
            const struct tally *author = piece.items[i];
            redis_add(redis, author->id);
            if (batch->knows_gains)
                redis_add_number(redis, author->count);
            else
                redis_add(redis, "");
        }
        struct reply reply;
        if (!redis_call_for_reply(redis, &reply, error))
            return false;

        for (size_t i = 0; i < piece.count; i++)
            if (reply_bool(reply_at(reply, i)))
                list_append(unknown, piece.items[i]);
        if (!reply_check(reply, error))
            return false;
    }
    fault_point("after-authors");
    return true;
}

bool redis_settle_received(struct redis *redis, int64_t term, const struct batch *batch,
                           const struct list *authors, struct error *error)
{
    for (size_t start = 0; start < authors->count; start += CALL_SIZE) {
        struct list piece = list_slice(authors, start, CALL_SIZE);
        begin(redis, "_settle_received", term, batch);
        redis_add_tallies(redis, &piece);
        if (!redis_call(redis, error))
            return false;
    }
    return true;
}

bool redis_settle_forgotten(struct redis *redis, int64_t term, const struct batch *batch,
                            struct error *error)
{
    for (size_t i = 0; i < batch->orders.count; i++) {
        const struct order *order = batch->orders.items[i];
        if (order->kind == ORDER_RECOUNT)
            continue;
        begin(redis, "_settle_forgotten", term, batch);
        redis_add(redis, subject_of(order->type->name, order->id).text);
        if (!redis_call(redis, error))
            return false;
    }
    return true;
}

bool redis_settle_finish(struct redis *redis, int64_t term, const struct batch *batch,
                         struct error *error)
{
    begin(redis, "_settle_finish", term, batch);
    redis_add_number(redis, (int64_t)batch->entry_count);
    redis_add_number(redis, (int64_t)batch->order_count);
    return redis_call(redis, error);
}
