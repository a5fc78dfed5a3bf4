/* The calls that bring the cache in line with a committed batch: lua/settle.lua. Each takes the
 * leader's term, and holds Redis for a few milliseconds at most. */
#include "base/fault.h"
#include "base/metrics.h"
#include "flush/flush.h"
#include "login/login.h"
#include "views/count.h"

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
    if (!change->pair.active && !last->imported)
        redis_add(redis, "");
    else if (timed)
        redis_add_number(redis, change->pair.active ? change->pair.since_ms : last->at_ms);
    else
        redis_add(redis, "0");
}

static void add_target(struct redis *redis, const struct target *target, const struct list *changes,
                       bool timed, bool last)
{
    redis_add(redis, target->total.id);
    /* Until its last pair is settled, the overlay has writes that the count already includes. */
    if (last)
        redis_add_number(redis, target->total.count);
    else
        redis_add(redis, "");
    redis_add_number(redis, (int64_t)changes->count);
    for (size_t i = 0; i < changes->count; i++)
        redis_add(redis, ((const struct pair *)changes->items[i])->user);
    for (size_t i = 0; i < changes->count; i++)
        add_time(redis, changes->items[i], timed);
}

static bool settle_part(struct redis *redis, int64_t term, const struct batch *batch,
                        const struct relation_batch *part, struct error *error)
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

/* The batch's pairs and tallies must say what MySQL now holds. */
static bool redis_settle_pairs(struct redis *redis, int64_t term, const struct batch *batch,
                               struct error *error)
{
    for (size_t i = 0; i < batch->model->relations.count; i++)
        if (!settle_part(redis, term, batch, &batch->relations[i], error))
            return false;
    return true;
}

/* Adds each author's gain to the likes received that are cached. If the batch does not know its
 * gains, it lists those authors in `unknown` instead. */
static bool redis_settle_authors(struct redis *redis, int64_t term, const struct batch *batch,
                                 const struct list *authors, struct list *unknown,
                                 struct error *error)
{
    for (size_t start = 0; start < authors->count; start += CALL_SIZE) {
        struct list chunk = list_slice(authors, start, CALL_SIZE);
        begin(redis, "_settle_authors", term, batch);
        for (size_t i = 0; i < chunk.count; i++) {
            const struct total *author = chunk.items[i];
            redis_add(redis, author->id);
            if (batch->knows_count_changes)
                redis_add_number(redis, author->count);
            else
                redis_add(redis, "");
        }
        struct reply reply;
        if (!redis_call_for_reply(redis, &reply, error))
            return false;

        for (size_t i = 0; i < chunk.count; i++)
            if (reply_bool(reply_at(reply, i)))
                list_append(unknown, chunk.items[i]);
        if (!reply_check(reply, error))
            return false;
    }
    fault_point("after-authors");
    return true;
}

static bool redis_settle_received(struct redis *redis, int64_t term, const struct batch *batch,
                                  const struct list *authors, struct error *error)
{
    for (size_t start = 0; start < authors->count; start += CALL_SIZE) {
        struct list chunk = list_slice(authors, start, CALL_SIZE);
        begin(redis, "_settle_received", term, batch);
        redis_add_totals(redis, &chunk);
        if (!redis_call(redis, error))
            return false;
    }
    return true;
}

/* Asks for the resync that takes out of the cache what the batch's orders have removed. */
static bool redis_settle_forgotten(struct redis *redis, int64_t term, const struct batch *batch,
                                   struct error *error)
{
    for (size_t i = 0; i < batch->admin_commands.count; i++) {
        const struct admin_command *order = batch->admin_commands.items[i];
        if (order->kind == ADMIN_RECOUNT)
            continue;
        begin(redis, "_settle_forgotten", term, batch);
        redis_add(redis, key_id_of(order->type->name, order->id).text);
        if (!redis_call(redis, error))
            return false;
    }
    return true;
}

static bool redis_settle_finish(struct redis *redis, int64_t term, const struct batch *batch,
                                struct error *error)
{
    begin(redis, "_settle_finish", term, batch);
    redis_add_number(redis, (int64_t)batch->entry_count);
    redis_add_number(redis, (int64_t)batch->admin_command_count);
    return redis_call(redis, error);
}

/* Without the gains, likes received are read again, for the authors whose figure is cached. */
static bool settle_received(struct leader *leader, struct batch *batch, struct error *error)
{
    int64_t term = leader->checkpoint.term;
    struct list authors = batch_list_authors(batch);
    struct list unknown = {0};
    bool ok = redis_settle_authors(leader->redis, term, batch, &authors, &unknown, error) &&
              (unknown.count == 0 || db_read_received(leader->db, &unknown, error)) &&
              redis_settle_received(leader->redis, term, batch, &unknown, error);
    list_release(&authors);
    list_release(&unknown);
    return ok;
}

bool step_settle(struct leader *leader, struct batch *batch, struct error *error)
{
    int64_t term = leader->checkpoint.term;
    if (!settle_received(leader, batch, error) ||
        !redis_settle_pairs(leader->redis, term, batch, error) ||
        !redis_settle_tickets(leader->redis, term, batch, error) ||
        !redis_settle_forgotten(leader->redis, term, batch, error) ||
        !redis_settle_finish(leader->redis, term, batch, error))
        return false;
    metric_observe(METRIC_BATCH_TIME, clock_steady_ms() - batch->began_ms);
    leader->cache = (struct cache_position){batch->last, batch->last};
    return true;
}
