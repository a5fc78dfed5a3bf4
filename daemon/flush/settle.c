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
    bool with_counts, knows_gains;
    int64_t stop_ms; /* Unless it is 0, no further target is begun from this time on. */
};

/* How far the calls have come through a list of targets. */
struct progress {
    size_t target;  /* the index of the next */
    size_t changes; /* how many of that target's changes are sent */
};

/* A target with many changes is spread over several chunks. */
static void fill_chunk(struct chunk *chunk, size_t room, const struct list *targets,
                       bool with_counts, struct progress *sent)
{
    while (room > 0 && sent->target < targets->count) {
        struct target *target = targets->items[sent->target];
        struct list changes = list_slice(&target->changes, sent->changes, room);
        room -= MIN(changes.count + 1, room);
        sent->changes += changes.count;
        /* The count goes with the target's last changes. Until then, the overlay has writes that
         * the count already includes. */
        bool last = sent->changes == target->changes.count;
        chunk_add_pairs(chunk, &changes);
        chunk_add_target(chunk, &target->total, last && with_counts);
        target->is_settled = last;
        if (last)
            *sent = (struct progress){sent->target + 1};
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

static bool should_stop(const struct pairs_settle *settle, struct progress sent)
{
    return settle->stop_ms > 0 && sent.changes == 0 && clock_steady_ms() >= settle->stop_ms;
}

/* Each call is built while Redis runs the one before it, and is sent once that has succeeded. */
static bool settle_targets(const struct pairs_settle *settle, const struct run *run,
                           const struct relation *relation, const struct list *targets,
                           struct error *error)
{
    struct redis *redis = settle->leader->redis;
    struct progress sent = {0};
    bool may_have_old = true;
    redis_drop_replies(redis);
    while (sent.target < targets->count &&
           ((const struct target *)targets->items[sent.target])->is_settled)
        sent.target++;
    for (size_t calls = 0; sent.target < targets->count && !should_stop(settle, sent); calls++) {
        /* Fills wait for the first call, so that goes ahead and makes its own lookups. Those cost
         * more, so it is short if many follow. */
        struct list rest = list_slice(targets, sent.target, SIZE_MAX);
        if (calls == 1 &&
            !(await_chunk(redis, error) && redis_look_for_states(redis, relation, &rest, error) &&
              redis_look_for_old_overlay(redis, relation, &rest, &may_have_old, error)))
            return false;
        struct chunk chunk = {relation, settle->knows_gains, !may_have_old};
        bool first_of_many = calls == 0 && rest.count > CHUNK_SIZE;
        fill_chunk(&chunk, first_of_many ? SHORT_CHUNK_SIZE : CHUNK_SIZE, targets,
                   settle->with_counts, &sent);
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
            if (!settle_targets(settle, run, part->relation, &targets[run->partition->index],
                                error))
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
    struct pairs_settle settle = {leader, "_settle_removed_pairs", &batch->runs, true};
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
    return settle_pairs(&(struct pairs_settle){leader, "_settle_chunk", &batch->runs}, batch,
                        error);
}

/* Fills wait until users' views are finished, so that is done early unless removals follow. */
static bool settle_users_and_pairs(const struct leader *leader, struct batch *batch,
                                   int64_t stop_ms, struct error *error)
{
    if (!batch->users_settled &&
        !(user_views_settle(leader, batch, false, error) &&
          (!batch->knows_count_changes || user_views_finish(leader, batch->position, error))))
        return false;
    batch->users_settled = true;
    struct pairs_settle settle = {
        leader, "_settle_chunk", &batch->runs, true, batch->knows_count_changes, stop_ms};
    return settle_pairs(&settle, batch, error);
}

bool settle_until(const struct leader *leader, struct batch *batch, int64_t stop_ms,
                  struct error *error)
{
    return clock_steady_ms() >= stop_ms || settle_users_and_pairs(leader, batch, stop_ms, error);
}

bool settle_cache(struct leader *leader, struct batch *batch, struct error *error)
{
    bool finishes_users = !batch->knows_count_changes && !batch->already_committed;
    return settle_users_and_pairs(leader, batch, 0, error) &&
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
