/* Brings the cache in line with a committed batch, through the functions in settle.lua. Each call
 * carries the leader's term, and blocks Redis for a few milliseconds at most. */
#include "base/fault.h"
#include "base/metrics.h"
#include "flush/chunk.h"
#include "flush/commit.h"
#include "flush/flush.h"
#include "login/login.h"
#include "stream/stream.h"

/* Also selects the run's partition. */
static void begin_call(const struct leader *leader, const char *name, const struct run *run)
{
    redis_select(leader->redis, run->partition);
    redis_begin_fenced(leader->redis, name, leader->checkpoint.term);
    redis_add_entry(leader->redis, run->last);
}

/* How one batch's pairs are settled. */
struct pairs_settle {
    const struct leader *leader;
    const char *function;
    const struct list *runs;
    int64_t stop_ms; /* No further call is built from this time on. */
    bool with_counts, knows_gains;
};

/* Drops the targets that are sent from the front of the list. */
static void skip_sent(struct list *targets)
{
    while (targets->count > 0 && ((const struct target *)targets->items[0])->is_sent)
        *targets = list_slice(targets, 1, SIZE_MAX);
}

/* Takes from the front of `unsent`. A target with many changes is spread over several chunks. */
static void fill_chunk(struct chunk *chunk, size_t room, struct list *unsent, bool with_counts)
{
    for (; room > 0 && unsent->count > 0; skip_sent(unsent)) {
        struct target *target = unsent->items[0];
        struct list changes = list_slice(&target->changes, target->changes_sent, room);
        room -= MIN(changes.count + 1, room);
        target->changes_sent += changes.count;
        target->is_sent = target->changes_sent == target->changes.count;
        chunk_add_pairs(chunk, &changes);
        /* The count goes with the target's last changes. Until then, the overlay has writes that
         * the count already includes. */
        chunk_add_target(chunk, &target->total, target->is_sent && with_counts);
    }
}

/* Waits for the call that is under way, if any. */
static bool await_chunk(struct redis *redis, struct error *error)
{
    if (!redis_awaits_reply(redis))
        return true;
    if (!redis_receive_all(redis, error))
        return false;
    fault_point("mid-settle");
    return true;
}

/* Each call is built while Redis runs the one before it, and is sent once that has succeeded. */
static bool settle_targets(const struct pairs_settle *settle, const struct run *run,
                           const struct relation *relation, struct list unsent, struct error *error)
{
    struct redis *redis = settle->leader->redis;
    bool may_have_old = true;
    redis_drop_replies(redis);
    skip_sent(&unsent);
    for (size_t calls = 0; unsent.count > 0 && clock_steady_ms() < settle->stop_ms; calls++) {
        /* Fills wait for the first call, so that goes ahead and makes its own lookups. Those cost
         * more, so it is short if many follow. */
        if (calls == 1 &&
            !(await_chunk(redis, error) && redis_look_for_states(redis, relation, &unsent, error) &&
              redis_look_for_old_overlay(redis, relation, &unsent, &may_have_old, error)))
            return false;
        struct chunk chunk = {relation, settle->knows_gains, !may_have_old};
        bool first_of_many = calls == 0 && unsent.count > CHUNK_SIZE;
        fill_chunk(&chunk, first_of_many ? SHORT_CHUNK_SIZE : CHUNK_SIZE, &unsent,
                   settle->with_counts);
        begin_call(settle->leader, settle->function, run);
        redis_add_chunk(redis, &chunk);
        if (!await_chunk(redis, error))
            return false;
        redis_send_now(redis);
    }
    return await_chunk(redis, error);
}

static bool settle_pairs(const struct pairs_settle *settle, struct batch *batch,
                         struct error *error)
{
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        const struct relation_batch *part = &batch->relations[i];
        const struct list *targets =
            partitions_split(batch->model, &part->targets, first_field_id, &batch->arena);
        for (size_t j = 0; j < settle->runs->count; j++) {
            const struct run *run = settle->runs->items[j];
            if (!settle_targets(settle, run, part->relation, targets[run->partition->index], error))
                return false;
        }
    }
    return true;
}

/* Settles the pairs that the batch's admin commands have removed, as a batch of undo events. */
static bool settle_removed_pairs(const struct leader *leader, const struct batch *batch,
                                 struct error *error)
{
    const struct list *relations = &batch->model->relations;
    struct batch *undos = batch_new(batch->model);
    undos->position = batch->position;
    for (size_t i = 0; i < batch->admin_commands.count; i++) {
        const struct admin_command *command = batch->admin_commands.items[i];
        for (size_t j = 0; j < command->outcome.undos.count; j++)
            batch_add_event(undos, command->outcome.undos.items[j]);
    }
    batch_merge(undos);
    bool ok = true;
    for (size_t i = 0; ok && i < relations->count; i++)
        ok = db_read_counts(leader->db, relations->items[i], &undos->relations[i].targets,
                            &undos->arena, error);
    batch_group_by_user(undos);
    struct pairs_settle settle = {leader, "_settle_removed_pairs", &batch->runs, INT64_MAX, true};
    ok = ok && settle_pairs(&settle, undos, error) &&
         db_read_cached_counters(leader->db, undos, error) &&
         user_views_settle(leader, undos, true, error);
    batch_free(undos);
    return ok;
}

/* The id may also be in the views of users in other partitions. One that is away misses this batch,
 * and so gets a resync anyway. */
static bool ask_others_for_resync(const struct leader *leader, const struct admin_command *command,
                                  struct error *error)
{
    struct key_id id = key_id_of(command->type->name, command->id);
    for (size_t i = 0; leader_select(leader, i); i++)
        if (redis_partition(leader->redis) != command->partition &&
            !redis_ask_resync(leader->redis, command->outcome.keys_unknown ? id.text : "received",
                              error))
            return false;
    return true;
}

/* Drops the id's own keys once its rows are gone, and asks for any resync that it needs. */
static bool settle_removal(const struct leader *leader, const struct batch *batch,
                           const struct admin_command *command, struct error *error)
{
    const struct removal_outcome *outcome = &command->outcome;
    const char *unknown = outcome->keys_unknown ? "keys" : outcome->author_unknown ? "author" : "";
    struct redis *redis = leader->redis;
    if (unknown[0] && !ask_others_for_resync(leader, command, error))
        return false;
    begin_call(leader, "_settle_removal", batch_find_run(batch, command->partition));
    redis_add(redis, admin_command_kind_name(command->kind));
    redis_add(redis, command->type->name);
    redis_add(redis, command->id);
    redis_add_number(redis, !outcome->unfinished);
    redis_add(redis, unknown);
    if (admin_command_needs_copies(command, batch->model) &&
        !admin_command_is_undone(command, leader_state(leader, command->partition)->undone))
        redis_add_entry(redis, command->entry);
    return redis_call(redis, error);
}

static bool settle_removals(struct leader *leader, struct batch *batch, struct error *error)
{
    if (batch->admin_commands.count > 0 && !settle_removed_pairs(leader, batch, error))
        return false;
    for (size_t i = 0; i < batch->admin_commands.count; i++) {
        struct admin_command *command = batch->admin_commands.items[i];
        if (command->kind == ADMIN_RECOUNT)
            continue;
        if (batch->already_committed && !db_read_removal(leader->db, batch, command, error))
            return false;
        if (command->outcome.unfinished && !continue_removal(leader, command, error))
            return false;
        if (!command->outcome.only_duplicates && !settle_removal(leader, batch, command, error))
            return false;
    }
    return true;
}

bool settle_without_counts(struct leader *leader, struct batch *batch, struct error *error)
{
    struct pairs_settle settle = {leader, "_settle_chunk", &batch->runs, INT64_MAX};
    return settle_pairs(&settle, batch, error);
}

bool settle_until(const struct leader *leader, struct batch *batch, int64_t stop_ms,
                  struct error *error)
{
    if (clock_steady_ms() >= stop_ms)
        return true;
    /* Fills wait until users' views are finished, so that is done early unless removals follow. */
    if (!batch->users_sent &&
        !(user_views_settle(leader, batch, false, error) &&
          (!batch->knows_count_changes || user_views_finish(leader, batch->position, error))))
        return false;
    batch->users_sent = true;
    struct pairs_settle settle = {leader, "_settle_chunk",           &batch->runs, stop_ms,
                                  true,   batch->knows_count_changes};
    return settle_pairs(&settle, batch, error);
}

bool settle_cache(struct leader *leader, struct batch *batch, struct error *error)
{
    bool finishes_users = !batch->knows_count_changes && !batch->already_committed;
    return settle_until(leader, batch, INT64_MAX, error) &&
           redis_settle_tickets(leader->redis, leader->checkpoint.term, batch, error) &&
           settle_removals(leader, batch, error) &&
           (!finishes_users || user_views_finish(leader, batch->position, error));
}

bool settle_finish(struct leader *leader, const struct batch *batch, struct error *error)
{
    for (size_t i = 0; i < batch->runs.count; i++) {
        const struct run *run = batch->runs.items[i];
        begin_call(leader, "_settle_finish", run);
        redis_add_number(leader->redis, (int64_t)run->entry_count);
        redis_add_number(leader->redis, (int64_t)run->admin_command_count);
        redis_send(leader->redis);
        leader_state(leader, run->partition)->cache = (struct cache_position){run->last, run->last};
    }
    if (!redis_receive_all(leader->redis, error))
        return false;
    metric_observe(METRIC_BATCH_TIME, clock_steady_ms() - batch->began_ms);
    return true;
}
