/* The leader's work on one batch: read it, commit it, settle it. */
#include "flush/flush.h"

#include "base/clock.h"
#include "base/fault.h"
#include "base/log.h"
#include "base/metrics.h"
#include "flush/commit.h"
#include "flush/feed.h"
#include "flush/stall.h"

enum {
    REPORT_EVERY_MS = 10000,
    BUSY_BATCH_SIZE = 200, /* A smaller batch's time goes to round trips and the disk. */
    DEFERRAL_MAX_MS = 2000,
};

static void report_dead_letters(struct leader *leader, const struct batch *batch)
{
    int64_t now_ms = clock_steady_ms();
    if (batch->dead_letters.count == 0 || now_ms < leader->next_report_ms)
        return;
    leader->next_report_ms = now_ms + REPORT_EVERY_MS;
    const struct dead_letter *first = batch->dead_letters.items[0];
    log_warning(
        "events are being set aside as dead letters, such as {%s}: %s. See `likesync dead list`",
        first->event, first->reason);
}

/* A fill needs MySQL and the cache at the same batch. So a commit waits for the previous batch's
 * settle if a caller needs a fill, and in a backlog, where the next chance would come late. It
 * waits before updating the counters, while no row of the application is locked. */
static bool try_commit(struct leader *leader, struct batch *batch, struct pipeline *pipeline,
                       struct error *error)
{
    struct db *db = leader->db;
    bool ok = db_begin_commit(db, &leader->checkpoint, batch, error);
    bool waits = pipeline && (batch->more || leader->callers_wait);
    bool late = ok && waits && !pipeline_await_settle(pipeline);
    ok = ok && !late && db_move_all_counters(db, batch, error) &&
         stall_check_refusals(leader->stall, batch, error) &&
         db_finish_commit(db, &leader->checkpoint, batch, error);
    db_end_commit(db, batch);
    leader->hints = batch->hints;
    if (!late)
        return ok;
    while (!pipeline_await_settle(pipeline))
        continue;
    return FAIL(error, ERROR_CONFLICT, "the previous batch took too long to settle");
}

static bool commit(struct leader *leader, struct batch *batch, struct pipeline *pipeline,
                   struct error *error)
{
    if (!batch->merged)
        batch_merge(batch);
    int64_t began_ms = clock_steady_ms();
    batch->hints = leader->hints;
    batch->refusals_max = stall_refusals_max(leader->stall);
    for (int tries = 1; !try_commit(leader, batch, pipeline, error); tries++) {
        if (error->kind != ERROR_CONFLICT || batch->met_lock || tries == COMMIT_TRIES)
            return false;
        batch_forget_known_targets(batch);
        clock_sleep(tries);
    }
    for (size_t i = 0; !batch->repeated && i < batch->runs.count; i++) {
        const struct run *run = batch->runs.items[i];
        leader_state(leader, run->partition)->checkpoint.position = run->last;
    }
    leader->daemon->commits++;
    metric_observe(METRIC_COMMIT_TIME, clock_steady_ms() - began_ms);
    metric_add(METRIC_EVENTS, (int64_t)(batch->entry_count - batch->admin_command_count));
    metric_add(METRIC_ROWS_ADDED, batch->rows_added);
    metric_add(METRIC_ROWS_REMOVED, batch->rows_removed);
    metric_add(METRIC_DEAD_LETTERS_ADDED, (int64_t)batch->dead_letters.count);
    report_dead_letters(leader, batch);
    fault_point("after-commit");
    return true;
}

bool flush_commit(struct leader *leader, struct batch *batch, struct error *error)
{
    return commit(leader, batch, NULL, error);
}

/* Commits the batch, with a pipeline if there is a batch to settle or to read meanwhile. */
static bool store(struct leader *leader, struct batch *batch, struct error *error)
{
    if (batch->entry_count == 0)
        return flush_settle(leader, error);
    size_t under_way = batch->entry_count + (leader->stored ? leader->stored->entry_count : 0);
    batch->entries_left = leader->unsettled - (int64_t)under_way;
    if (!batch->more && !leader->stored)
        return commit(leader, batch, NULL, error);
    /* If the batch is not merged yet, Redis is the slower server, and MySQL has time to read. */
    if (leader->stored && batch->merged)
        batch_take_known_targets(batch, leader->stored);
    struct pipeline *pipeline = pipeline_start(leader, batch);
    bool committed = commit(leader, batch, pipeline, error);
    return pipeline_finish(pipeline, error) && committed && feed_delete_appended(leader, error);
}

/* Whether the next batch may begin before this one is settled. Some fills need a finished settle,
 * and may get no chance meanwhile. So the settle goes first if someone waits for a fill, and now
 * and then for the keys that are kept warm. */
static bool may_defer_settle(const struct leader *leader, const struct batch *batch)
{
    return !leader->daemon->drains && batch->entry_count >= BUSY_BATCH_SIZE &&
           !leader->callers_wait && clock_steady_ms() < leader->all_settled_ms + DEFERRAL_MAX_MS;
}

/* Settles the batch, or leaves all or a part of that to the next batch's pipeline. */
static bool settle_or_defer(struct leader *leader, struct batch *batch, struct error *error)
{
    leader->stored = batch;
    /* The pipeline has no connection to MySQL, so it cannot settle a batch that needs one. */
    if (!batch->knows_count_changes)
        return flush_settle(leader, error);
    if (leader->ahead)
        return true;
    if (may_defer_settle(leader, batch)) {
        int64_t next_batch_ms = batch->began_ms + leader->daemon->config->flush_interval_ms;
        if (!settle_until(leader, batch, next_batch_ms, error))
            return false;
        if (clock_steady_ms() >= next_batch_ms)
            return true;
    }
    return flush_settle(leader, error); /* whatever is left */
}

bool flush_batch(struct leader *leader, bool *more, struct error *error)
{
    *more = true;
    if (catch_up_is_due(leader))
        return catch_up_settle(leader, error);
    if (!stall_await_lock(leader, error))
        return false;
    if (stall_is_on_lock(leader->stall))
        return true;
    struct batch *batch = leader->ahead;
    leader->ahead = NULL;
    bool ok = true;
    if (!leader->stored)
        leader->all_settled_ms = clock_steady_ms();
    if (!batch) {
        batch = batch_new(&leader->daemon->config->model);
        ok = read_new_batch(leader, leader->stored, batch, error);
    }
    if (!ok || !store(leader, batch, error)) {
        flush_abandon(leader);
        ok = stall_examine(leader, batch, error);
        batch_free(batch);
        return ok;
    }
    stall_end(leader);
    *more = batch->more;
    leader->next_turn = batch->next_turn;
    if (batch->entry_count == 0) {
        batch_free(batch);
        return true;
    }
    batch_drop_users(batch);
    return settle_or_defer(leader, batch, error);
}

bool flush_settle(struct leader *leader, struct error *error)
{
    struct batch *stored = leader->stored;
    bool ok =
        feed_append(leader, stored, error) && feed_delete_appended(leader, error) &&
        (!stored || (settle_cache(leader, stored, error) && settle_finish(leader, stored, error)));
    batch_free(stored);
    leader->stored = NULL;
    return ok;
}

void flush_abandon(struct leader *leader)
{
    batch_free(leader->stored);
    batch_free(leader->ahead);
    leader->stored = leader->ahead = NULL;
}

bool flush_remaining_rows(struct leader *leader, const struct admin_command *command,
                          struct error *error)
{
    struct admin_command copy = *command;
    struct partition_state *state = leader_state(leader, command->partition);
    struct batch *batch = batch_new_after(&leader->daemon->config->model, state->partition,
                                          state->checkpoint.position);
    batch->run->epoch = state->checkpoint.epoch;
    batch->repeated = true; /* so it takes all the rows, and leaves the checkpoint where it is */
    batch->run->feed.progress = model_has_feed(batch->model) ? &state->feed : NULL;
    list_append(&batch->admin_commands, &copy);
    batch->run->admin_command_count = 1;
    bool ok = commit(leader, batch, NULL, error) && feed_append(leader, batch, error) &&
              feed_delete_appended(leader, error);
    batch_free(batch);
    return ok;
}
