/* Settles what is cached by user and not by target: likes received, the counters in cached rows,
 * and with partitions also the views by_user and user_count.
 *
 * With partitions these are in the user's partition, which has not seen the events and has no
 * overlay for them. So batches are numbered, and every partition records the last number that its
 * users' views have. A fill is refused unless its snapshot has the same number.
 *
 * The order is: users' views in all partitions, then the number in all partitions, and only then
 * any stream's `settled`. So after a crash the next leader settles the batch again, users' views
 * included. A partition that was away, or has lost writes, has an older number, and a resync reads
 * its users' views again. So have all after a crash that left two batches unsettled. */
#include "base/fault.h"
#include "flush/chunk.h"
#include "flush/flush.h"
#include "login/login.h"
#include "views/count.h"

static void begin_call(const struct leader *leader, const char *name, const struct batch *batch)
{
    redis_begin_fenced(leader->redis, name, leader->checkpoint.term);
    redis_add_entry(leader->redis, batch->position);
}

/* Adds each author's count change to their cached likes received. */
static bool move_received(const struct leader *leader, const struct batch *batch,
                          const struct list *authors, struct error *error)
{
    for (size_t start = 0; start < authors->count; start += CHUNK_SIZE) {
        struct list chunk = list_slice(authors, start, CHUNK_SIZE);
        begin_call(leader, "_settle_author_changes", batch);
        redis_add_packed_totals(leader->redis, &chunk);
        if (!redis_call(leader->redis, error))
            return false;
    }
    fault_point("after-authors");
    return true;
}

/* Lists the authors whose likes received are cached. */
static bool list_cached(const struct leader *leader, const struct batch *batch,
                        const struct list *authors, struct list *cached, struct error *error)
{
    for (size_t start = 0; start < authors->count; start += CHUNK_SIZE) {
        struct list chunk = list_slice(authors, start, CHUNK_SIZE);
        begin_call(leader, "_settle_authors", batch);
        for (size_t i = 0; i < chunk.count; i++) {
            redis_add(leader->redis, ((const struct total *)chunk.items[i])->id);
            redis_add(leader->redis, "");
        }
        struct reply reply;
        if (!redis_call_for_reply(leader->redis, &reply, error))
            return false;
        for (size_t i = 0; i < chunk.count; i++)
            if (reply_bool(reply_at(reply, i)))
                list_append(cached, chunk.items[i]);
        if (!reply_check(reply, error))
            return false;
    }
    fault_point("after-authors");
    return true;
}

/* For a batch that does not know its count changes: reads the likes received from MySQL. */
static bool replace_received(const struct leader *leader, const struct batch *batch,
                             const struct list *authors, struct error *error)
{
    struct list cached = {0};
    bool ok = list_cached(leader, batch, authors, &cached, error) &&
              (cached.count == 0 || db_read_received(leader->db, &cached, error));
    for (size_t start = 0; ok && start < cached.count; start += CHUNK_SIZE) {
        struct list chunk = list_slice(&cached, start, CHUNK_SIZE);
        begin_call(leader, "_settle_received", batch);
        redis_add_totals(leader->redis, &chunk);
        ok = redis_call(leader->redis, error);
    }
    list_release(&cached);
    return ok;
}

static const char *user_of(const void *change)
{
    return ((const struct change *)change)->pair.user;
}

static bool settle_user_pairs(const struct leader *leader, const char *function,
                              const struct batch *batch, const struct relation_batch *part,
                              struct error *error)
{
    const struct view *views = part->relation->views;
    if (!batch->model->partitioned || !(views[VIEW_BY_USER].name || views[VIEW_USER_COUNT].name))
        return true;
    struct arena arena = {0};
    const struct list *lists = partitions_split(batch->model, &part->changes, user_of, &arena);
    bool ok = true;
    for (size_t i = 0; ok && leader_select(leader, i); i++) {
        const struct list *changes = &lists[redis_partition(leader->redis)->index];
        for (size_t start = 0; ok && start < changes->count; start += CHUNK_SIZE) {
            struct chunk chunk = {part->relation, batch->knows_count_changes};
            struct list slice = list_slice(changes, start, CHUNK_SIZE);
            chunk_add_pairs(&chunk, &slice);
            begin_call(leader, function, batch);
            redis_add_chunk(leader->redis, &chunk);
            ok = redis_call(leader->redis, error);
            fault_point("mid-settle");
        }
    }
    arena_free(&arena);
    return ok;
}

bool user_views_settle(const struct leader *leader, struct batch *batch, bool of_removal,
                       struct error *error)
{
    struct arena arena = {0};
    struct list authors = batch_list_authors(batch, &arena);
    const struct list *lists = partitions_split(batch->model, &authors, first_field_id, &arena);
    bool ok = true;
    for (size_t i = 0; ok && leader_select(leader, i); i++) {
        const struct list *own = &lists[redis_partition(leader->redis)->index];
        ok = batch->knows_count_changes ? move_received(leader, batch, own, error)
                                        : replace_received(leader, batch, own, error);
        ok = ok &&
             redis_settle_cached_counters(leader->redis, leader->checkpoint.term, batch, error);
    }
    arena_free(&arena);
    const char *function = of_removal ? "_settle_removed_user_pairs" : "_settle_user_pairs";
    for (size_t i = 0; ok && i < batch->model->relations.count; i++)
        ok = settle_user_pairs(leader, function, batch, &batch->relations[i], error);
    return ok;
}

static struct entry_id batch_before(struct entry_id batch)
{
    return (struct entry_id){batch.ms - 1};
}

/* A partition that has neither of the two numbers gets a resync. */
static bool record_batch(const struct leader *leader, struct entry_id previous,
                         struct entry_id batch, struct error *error)
{
    struct redis *redis = leader->redis;
    for (size_t i = 0; redis_model(redis)->partitioned && leader_select(leader, i); i++) {
        redis_begin_fenced(redis, "_settle_users_finish", leader->checkpoint.term);
        redis_add_entry(redis, previous);
        redis_add_entry(redis, batch);
        redis_send(redis);
    }
    return redis_receive_all(redis, error);
}

bool user_views_finish(const struct leader *leader, struct entry_id batch, struct error *error)
{
    return record_batch(leader, batch_before(batch), batch, error);
}

/* If no partition has the last batch's number, no stream has settled that batch. If all streams are
 * there, and whole, this leader will then settle all of it again. */
bool user_views_begin_term(struct leader *leader, struct error *error)
{
    struct entry_id batch = leader->checkpoint.position;
    bool will_repeat = redis_model(leader->redis)->partitioned && leader_has_all(leader);
    for (size_t i = 0; i < leader->present.count; i++) {
        const struct partition_state *state = leader->present.items[i];
        will_repeat = will_repeat && !state->has_lost &&
                      entry_id_compare(state->users_batch, batch_before(batch)) == 0;
    }
    leader->repeats_users = will_repeat;
    return will_repeat || record_batch(leader, batch, batch, error);
}
