/* The leader's work on one batch: read it, commit it, settle it. */
#include "flush/flush.h"

#include "base/clock.h"
#include "base/fault.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/thread.h"
#include "flush/commit.h"
#include "flush/feed.h"
#include "flush/stall.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <time.h>

enum {
    REPORT_EVERY_MS = 10000,
    BUSY_BATCH_SIZE = 200, /* A smaller batch's time goes to round trips and the disk. */
    DEFERRAL_MAX_MS = 2000,
    /* How long an open transaction may wait, before MySQL would close its connection as idle. */
    IDLE_TRANSACTION_SECONDS = DB_WRITER_IDLE_SECONDS - 1,
};

/* A thread that borrows the leader's connection to Redis for the length of one transaction. It
 * settles `leader->stored`, if any, and then reads the next batch into `leader->ahead`. */
struct pipeline {
    struct leader *leader;
    const struct batch *batch; /* the transaction's. Only its runs' positions may be read. */
    bool read_ahead, ok;
    atomic_bool transaction_ended;
    struct error error;
    sem_t settled;
};

static void free_stored(struct leader *leader)
{
    batch_free(leader->stored);
    leader->stored = NULL;
}

static bool settle_and_time(struct leader *leader, struct batch *batch, struct error *error)
{
    int64_t began_ms = clock_steady_ms();
    bool ok = settle_cache(leader, batch, error);
    leader->settle_ms = clock_steady_ms() - began_ms;
    return ok;
}

/* The transaction waits at most for the cache. The feed is appended while it updates the counters.
 */
static void *run_pipeline(void *argument)
{
    struct pipeline *pipeline = argument;
    struct leader *leader = pipeline->leader;
    struct batch *stored = leader->stored;
    heartbeat_begin(LOOP_SYNC); /* The sync loop may be waiting for this thread. */
    pipeline->ok = !stored || settle_and_time(leader, stored, &pipeline->error);
    sem_post(&pipeline->settled);
    pipeline->ok = pipeline->ok && feed_append(leader, stored, &pipeline->error) &&
                   (!stored || settle_finish(leader, stored, &pipeline->error));
    free_stored(leader);
    if (pipeline->ok && pipeline->read_ahead) {
        leader->ahead = batch_new(&leader->daemon->config->model);
        pipeline->ok = read_new_batch(leader, pipeline->batch, leader->ahead, &pipeline->error);
        /* Once both servers wait for this thread, the merge is left to the batch's commit. */
        if (!pipeline->transaction_ended)
            batch_merge(leader->ahead);
    }
    return NULL;
}

/* Returns true once the settle has ended, even in failure. Returns false on a timeout. */
static bool pipeline_await_settle(struct pipeline *pipeline)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += IDLE_TRANSACTION_SECONDS;
    while (sem_timedwait(&pipeline->settled, &deadline) != 0)
        if (errno != EINTR)
            return false;
    sem_post(&pipeline->settled);
    return true;
}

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
    struct pipeline pipeline = {leader, batch, .read_ahead = batch->more};
    sem_init(&pipeline.settled, 0, 0);
    pthread_t thread = thread_start(run_pipeline, &pipeline);
    bool committed = commit(leader, batch, &pipeline, error);
    pipeline.transaction_ended = true;
    pthread_join(thread, NULL);
    sem_destroy(&pipeline.settled);
    if (!pipeline.ok)
        *error = pipeline.error;
    return committed && pipeline.ok && feed_delete_appended(leader, error);
}

/* Settles a partition's entries from the cache's position to the checkpoint, a batch at a time. */
static bool settle_in_pieces(struct leader *leader, const struct partition_state *state,
                             bool with_counts, struct error *error)
{
    struct entry_id position = state->cache.settled;
    struct entry_id end = state->checkpoint.position;
    size_t entries = 0;
    size_t admin_commands = 0;
    bool ok = true;
    while (ok && entry_id_compare(position, end) < 0) {
        struct batch *piece = batch_new(&leader->daemon->config->model);
        piece->already_committed = true;
        piece->position = leader->checkpoint.position;
        ok = read_run(leader, piece, state->partition, position, end, error);
        batch_merge(piece);
        ok = ok &&
             (piece->entry_count > 0 ||
              FAIL(error, ERROR_TERM_ENDED, "the checkpoint's entry is gone from the stream")) &&
             (!stop_requested() || FAIL(error, ERROR_TERM_ENDED, "the settle was interrupted")) &&
             db_read_committed_batch(leader->db, &leader->checkpoint, piece, error);
        struct run *run = piece->run;
        position = run->last;
        bool is_last = entry_id_compare(position, end) == 0;
        bool in_full = with_counts || (is_last && entries == 0);
        /* To Redis, the pieces are the calls of one long settle. */
        run->last = end;
        run->entry_count = entries += run->entry_count;
        run->admin_command_count = admin_commands += run->admin_command_count;
        ok = ok && (in_full ? settle_cache(leader, piece, error) &&
                                  (!is_last || settle_finish(leader, piece, error))
                            : settle_without_counts(leader, piece, error));
        batch_free(piece);
    }
    return ok;
}

static bool is_unsettled(const struct partition_state *state)
{
    return entry_id_compare(state->cache.settled, state->checkpoint.position) < 0;
}

static bool has_unsettled_commits(const struct leader *leader)
{
    for (size_t i = 0; !leader->stored && i < leader->present.count; i++)
        if (is_unsettled(leader->present.items[i]))
            return true;
    return leader->repeats_users;
}

/* Settles what an earlier leader has committed, which may be more than fits in memory. MySQL's
 * counts include all of it, so none of it may be left in the overlay when a count is set. Unless it
 * is one piece, a first pass therefore clears the overlay, and a second sets the counts. */
static bool settle_committed(struct leader *leader, struct error *error)
{
    for (size_t i = 0; i < leader->present.count; i++) {
        const struct partition_state *state = leader->present.items[i];
        if (!settle_in_pieces(leader, state, false, error) ||
            !settle_in_pieces(leader, state, true, error))
            return false;
    }
    leader->repeats_users = false;
    return user_views_finish(leader, leader->checkpoint.position, error);
}

/* Whether to begin the next batch at once, and settle this one beside it: only if a settle now
 * would make that batch late. Some fills need a finished settle, and may get no chance meanwhile.
 * So the settle goes first if someone waits for a fill, and now and then for the keys that are kept
 * warm. */
static bool should_defer_settle(const struct leader *leader, const struct batch *batch)
{
    const struct daemon_context *daemon = leader->daemon;
    int64_t now_ms = clock_steady_ms();
    return !daemon->drains && batch->entry_count >= BUSY_BATCH_SIZE &&
           now_ms + leader->settle_ms > batch->began_ms + daemon->config->flush_interval_ms &&
           !leader->callers_wait && now_ms < leader->all_settled_ms + DEFERRAL_MAX_MS;
}

bool flush_batch(struct leader *leader, bool *more, struct error *error)
{
    *more = true;
    if (has_unsettled_commits(leader))
        return settle_committed(leader, error);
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
    leader->stored = batch;
    /* The pipeline has no connection to MySQL, so it cannot settle a batch that needs one. */
    return (batch->knows_count_changes && (leader->ahead || should_defer_settle(leader, batch))) ||
           flush_settle(leader, error);
}

bool flush_settle(struct leader *leader, struct error *error)
{
    struct batch *stored = leader->stored;
    bool ok = feed_append(leader, stored, error) && feed_delete_appended(leader, error) &&
              (!stored ||
               (settle_and_time(leader, stored, error) && settle_finish(leader, stored, error)));
    free_stored(leader);
    return ok;
}

void flush_abandon(struct leader *leader)
{
    free_stored(leader);
    batch_free(leader->ahead);
    leader->ahead = NULL;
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
