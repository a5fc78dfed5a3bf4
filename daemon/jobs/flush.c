#include "jobs/flush.h"

#include "base/clock.h"
#include "base/fault.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/stop.h"
#include "jobs/relay.h"
#include "jobs/steps.h"
#include "mysql/commit.h"
#include "mysql/dead_letters.h"
#include "redis/halt.h"
#include "redis/leader.h"

enum { COMMIT_TRIES = 6, REPORT_EVERY_MS = 10000 };

/* MySQL closes a writer's connection that is idle for a second longer. */
enum { IDLE_TRANSACTION_SECONDS = 3 };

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
    metric_add(METRIC_EVENTS, (int64_t)(batch->entry_count - batch->order_count));
    metric_add(METRIC_ROWS_ADDED, batch->rows_added);
    metric_add(METRIC_ROWS_REMOVED, batch->rows_removed);
    metric_add(METRIC_SET_ASIDE, (int64_t)batch->dead_letters.count);
}

/* A fill needs MySQL and the cache at the same batch, so a commit waits for the last settle. It
 * does that before the counters, while none of the application's rows is locked. */
static bool try_commit(struct leader *leader, struct batch *batch, struct relay *relay,
                       struct error *error)
{
    if (!db_begin_commit(leader->db, &leader->checkpoint, batch, error))
        return false;
    if (!relay || relay_await_settle(relay, IDLE_TRANSACTION_SECONDS))
        return db_finish_commit(leader->db, &leader->checkpoint, batch, error);
    db_rollback(leader->db);
    while (!relay_await_settle(relay, IDLE_TRANSACTION_SECONDS))
        continue;
    return FAIL(error, ERROR_CONFLICT, "the last batch took long to settle");
}

static bool commit(struct leader *leader, struct batch *batch, struct relay *relay,
                   struct error *error)
{
    int64_t began_ms = clock_steady_ms();
    for (int tries = 1; !try_commit(leader, batch, relay, error); tries++) {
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
    struct relay relay;
    struct error later;
    relay_start(&relay, leader, batch);
    bool committed = commit(leader, batch, &relay, error);
    return relay_finish(&relay, committed ? error : &later) && committed;
}

static bool catch_up(struct leader *leader, struct batch *batch, struct error *error)
{
    batch->recalled = true;
    if (!step_read(leader, batch, leader->checkpoint.position, error))
        return false;
    if (batch->entry_count == 0)
        return FAIL(error, ERROR_DEPOSED, "the checkpoint's entry is gone from the stream");
    batch->more = true;
    return db_recall(leader->db, &leader->checkpoint, batch, error);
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
        batch = batch_new(&leader->team->config->model, leader->cache.settled);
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
    return (leader->ahead && batch->knows_gains) || flush_settle(leader, error);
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

static bool repeat_batch(struct leader *leader, struct sieve *sieve, struct entry_id *position,
                         bool *more, struct error *error)
{
    struct standing standing;
    if (!redis_read_standing(leader->redis, &leader->checkpoint, &standing, error))
        return false;
    if (standing.halted || standing.redo != leader->redo || stop_requested())
        return FAIL(error, ERROR_DEPOSED, "the resume was cut short");
    struct batch *batch = batch_new(&leader->team->config->model, *position);
    batch->repeated = true;
    sieve->undone_to = standing.undone_to;
    bool ok = step_reread(leader, batch, sieve, error) && commit(leader, batch, NULL, error);
    *more = batch->more;
    *position = batch->last;
    batch_free(batch);
    return ok;
}

bool flush_again(struct leader *leader, struct error *error)
{
    log_info("storing the retained events again");
    struct entry_id position = leader->redo_after;
    struct sieve sieve = {0};
    bool ok = db_read_dead_entries(leader->db, &sieve, error);
    for (bool more = true; ok && more;)
        ok = repeat_batch(leader, &sieve, &position, &more, error);
    sieve_free(&sieve);
    return ok && redis_finish_redo(leader->redis, leader->checkpoint.term, leader->redo, error);
}
