#include "flush/flush.h"

#include "base/clock.h"
#include "base/fault.h"
#include "base/metrics.h"
#include "base/thread.h"
#include "flush/commit.h"
#include "flush/dead_letters.h"
#include "leader/halt.h"
#include "stream/stream.h"

#include <errno.h>
#include <semaphore.h>
#include <time.h>

enum { DEAD_LETTER_BYTES = 2 * 1024 * 1024 };

enum { COMMIT_TRIES = 6, REPORT_EVERY_MS = 10000 };

/* MySQL closes a writer's connection that is idle for a second longer. */
enum { IDLE_TRANSACTION_SECONDS = 3 };

/* How many more entries the batch takes. */
static size_t room_in(const struct leader *leader, const struct batch *batch)
{
    /* A commit goes on although the settle beside it fails, so MySQL may be two batches ahead. Its
     * counts include both: to settle them one by one would count the second's writes twice. */
    size_t size = (size_t)leader->daemon->config->batch_size * (batch->already_committed ? 2 : 1);
    if (batch->closed)
        return 0;
    /* The cache never goes back, so a settle that was cut short is repeated whole. */
    if (!batch->repeated && entry_id_compare(batch->last, leader->cache.settling) < 0)
        return size;
    if (batch->entry_count >= size || batch->dead_letter_bytes > DEAD_LETTER_BYTES)
        return 0;
    return size - batch->entry_count;
}

static bool read_entries(struct leader *leader, struct batch *batch, struct entry_id until,
                         struct error *error)
{
    batch->began_ms = clock_steady_ms();
    for (batch->more = true; batch->more && room_in(leader, batch) > 0;)
        if (!redis_read_page(leader->redis, batch, until, room_in(leader, batch), &batch->more,
                             error))
            return false;
    return true;
}

/* Fills and merges the batch, with entries up to `until` at most. */
static bool step_read(struct leader *leader, struct batch *batch, struct entry_id until,
                      struct error *error)
{
    if (!read_entries(leader, batch, until, error))
        return false;
    batch_merge(batch);
    return true;
}

/* The same up to the checkpoint, without what the sieve holds back. */
static bool step_reread(struct leader *leader, struct batch *batch, struct replay_filter *filter,
                        struct error *error)
{
    if (!read_entries(leader, batch, leader->checkpoint.position, error))
        return false;
    replay_filter_apply(filter, batch);
    batch_merge(batch);
    return true;
}

struct pipeline {
    struct leader *leader;
    struct entry_id last; /* of the transaction's batch */
    bool reads, ok;
    struct error error;
    pthread_t thread;
    sem_t settled;
};

static void *run_pipeline(void *argument)
{
    struct pipeline *pipeline = argument;
    struct leader *leader = pipeline->leader;
    heartbeat_begin(LOOP_SYNC); /* which may be waiting for this thread */
    pipeline->ok = flush_settle(leader, &pipeline->error);
    sem_post(&pipeline->settled);
    if (pipeline->ok && pipeline->reads) {
        leader->ahead = batch_new(&leader->daemon->config->model, pipeline->last);
        pipeline->ok = step_read(leader, leader->ahead, ENTRY_ID_END, &pipeline->error);
    }
    return NULL;
}

static void pipeline_start(struct pipeline *pipeline, struct leader *leader,
                           const struct batch *batch)
{
    *pipeline = (struct pipeline){leader, batch->last, .reads = batch->more};
    sem_init(&pipeline->settled, 0, 0);
    pipeline->thread = thread_start(run_pipeline, pipeline);
}

/* Returns true once the settle has ended, however that was, or false after so many seconds. */
static bool pipeline_await_settle(struct pipeline *pipeline, int seconds)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += seconds;
    while (sem_timedwait(&pipeline->settled, &deadline) != 0)
        if (errno != EINTR)
            return false;
    sem_post(&pipeline->settled);
    return true;
}

static bool pipeline_finish(struct pipeline *pipeline, struct error *error)
{
    pthread_join(pipeline->thread, NULL);
    sem_destroy(&pipeline->settled);
    if (!pipeline->ok)
        *error = pipeline->error;
    return pipeline->ok;
}

static void report_dead_letters(struct leader *leader, const struct batch *batch)
{
    int64_t now_ms = clock_steady_ms();
    if (batch->dead_letters.count == 0 || now_ms < leader->next_report_ms)
        return;
    leader->next_report_ms = now_ms + REPORT_EVERY_MS;
    const struct dead_letter *first = batch->dead_letters.items[0];
    log_warning("events are being set aside, such as {%s}: %s. See `likesync dead list`",
                first->event, first->reason);
}

static void count_batch(const struct batch *batch)
{
    metric_add(METRIC_EVENTS, (int64_t)(batch->entry_count - batch->admin_command_count));
    metric_add(METRIC_ROWS_ADDED, batch->rows_added);
    metric_add(METRIC_ROWS_REMOVED, batch->rows_removed);
    metric_add(METRIC_DEAD_LETTERS_ADDED, (int64_t)batch->dead_letters.count);
}

/* A fill needs MySQL and the cache at the same batch, so a commit waits for the last settle. It
 * does that before the counters, while none of the application's rows is locked. */
static bool try_commit(struct leader *leader, struct batch *batch, struct pipeline *pipeline,
                       struct error *error)
{
    if (!db_begin_commit(leader->db, &leader->checkpoint, batch, error))
        return false;
    if (!pipeline || pipeline_await_settle(pipeline, IDLE_TRANSACTION_SECONDS))
        return db_finish_commit(leader->db, &leader->checkpoint, batch, error);
    db_rollback(leader->db);
    while (!pipeline_await_settle(pipeline, IDLE_TRANSACTION_SECONDS))
        continue;
    return FAIL(error, ERROR_CONFLICT, "the last batch took long to settle");
}

static bool commit(struct leader *leader, struct batch *batch, struct pipeline *pipeline,
                   struct error *error)
{
    int64_t began_ms = clock_steady_ms();
    for (int tries = 1; !try_commit(leader, batch, pipeline, error); tries++) {
        if (error->kind != ERROR_CONFLICT || tries == COMMIT_TRIES)
            return false;
        clock_sleep(tries);
    }
    metric_observe(METRIC_COMMIT_TIME, clock_steady_ms() - began_ms);
    count_batch(batch);
    report_dead_letters(leader, batch);
    fault_point("after-commit");
    return true;
}

static bool commit_with_relay(struct leader *leader, struct batch *batch, struct error *error)
{
    struct pipeline pipeline;
    struct error later;
    pipeline_start(&pipeline, leader, batch);
    bool committed = commit(leader, batch, &pipeline, error);
    return pipeline_finish(&pipeline, committed ? error : &later) && committed;
}

static bool catch_up(struct leader *leader, struct batch *batch, struct error *error)
{
    batch->already_committed = true;
    if (!step_read(leader, batch, leader->checkpoint.position, error))
        return false;
    if (batch->entry_count == 0)
        return FAIL(error, ERROR_TERM_ENDED, "the checkpoint's entry is gone from the stream");
    batch->more = true;
    return db_read_committed_batch(leader->db, &leader->checkpoint, batch, error);
}

static bool store(struct leader *leader, struct batch *batch, struct error *error)
{
    if (batch->entry_count == 0)
        return flush_settle(leader, error);
    return batch->more || leader->stored ? commit_with_relay(leader, batch, error)
                                         : commit(leader, batch, NULL, error);
}

bool flush_batch(struct leader *leader, bool *more, struct error *error)
{
    struct batch *batch = leader->ahead;
    bool ok = true;
    leader->ahead = NULL;
    if (batch) {
        ok = store(leader, batch, error);
    } else {
        batch = batch_new(&leader->daemon->config->model, leader->cache.settled);
        ok = entry_id_compare(leader->cache.settled, leader->checkpoint.position) < 0
                 ? catch_up(leader, batch, error)
                 : step_read(leader, batch, ENTRY_ID_END, error) && store(leader, batch, error);
    }
    *more = batch->more;
    if (!ok || batch->entry_count == 0) {
        batch_free(batch);
        return ok;
    }
    leader->stored = batch;
    /* A relay has no connection to MySQL. */
    return (leader->ahead && batch->knows_count_changes) || flush_settle(leader, error);
}

bool flush_settle(struct leader *leader, struct error *error)
{
    bool ok = !leader->stored || step_settle(leader, leader->stored, error);
    batch_free(leader->stored);
    leader->stored = NULL;
    return ok;
}

void flush_abandon(struct leader *leader)
{
    batch_free(leader->stored);
    batch_free(leader->ahead);
    leader->stored = leader->ahead = NULL;
}

static bool repeat_batch(struct leader *leader, struct replay_filter *filter,
                         struct entry_id *position, bool *more, struct error *error)
{
    struct stream_state stream_state;
    if (!redis_read_stream_state(leader->redis, &leader->checkpoint, &stream_state, error))
        return false;
    if (stream_state.halted || stream_state.redo != leader->redo || stop_requested())
        return FAIL(error, ERROR_TERM_ENDED, "the resume was cut short");
    struct batch *batch = batch_new(&leader->daemon->config->model, *position);
    batch->repeated = true;
    filter->undone_to = stream_state.undone_to;
    bool ok = step_reread(leader, batch, filter, error) && commit(leader, batch, NULL, error);
    *more = batch->more;
    *position = batch->last;
    batch_free(batch);
    return ok;
}

bool flush_again(struct leader *leader, struct error *error)
{
    log_info("storing the retained events again");
    struct entry_id position = leader->redo_after;
    struct replay_filter filter = {0};
    bool ok = db_read_dead_entries(leader->db, &filter, error);
    for (bool more = true; ok && more;)
        ok = repeat_batch(leader, &filter, &position, &more, error);
    replay_filter_free(&filter);
    return ok && redis_finish_redo(leader->redis, leader->checkpoint.term, leader->redo, error);
}
