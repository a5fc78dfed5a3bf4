/* The daemon's main loop. The calling thread is the sync thread: it takes the lease, wins a term,
 * and flushes the stream to MySQL until something fails. Then it waits, and starts over. Two more
 * threads fill the cache (fill/refill.c) and renew the lease (leader/lease.c). */
#include "service/daemon.h"

#include "api/install.h"
#include "base/metrics.h"
#include "base/thread.h"
#include "check/check.h"
#include "fill/fill.h"
#include "flush/feed.h"
#include "flush/flush.h"
#include "flush/stall.h"
#include "leader/adoption.h"
#include "leader/checkpoint_row.h"
#include "leader/halt.h"
#include "stream/stream.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    TICK_MS = 100,
    MAINTENANCE_EVERY_MS = 1000,
    PRESENCE_EVERY_MS = 200,
    TRIM_BUDGET_MS = 100,
    REFILL_TURN_MAX_MS = 60000
};

struct sync {
    struct leader leader;
    bool redis_checked, data_checked, drained;
    bool standing_by, redis_full; /* as last logged, so that each is logged once */
    int64_t unstalled_ms;         /* when a standby last saw that the leader was not stalled */
    int64_t next_presence_ms;     /* when to look for the partitions that are away */
    struct halt halt;
    struct outage outage;
};

/* Each partition gets one call even if the time is up, since that also tells it the fullness. */
static bool trim(struct sync *sync, struct error *error)
{
    struct leader *leader = &sync->leader;
    int64_t deadline_ms = clock_steady_ms() + TRIM_BUDGET_MS;
    bool any_full = false;
    for (size_t i = 0; leader_select(leader, i); i++) {
        enum fullness fullness = REDIS_HAS_ROOM;
        if (!redis_read_fullness(leader->redis, &fullness, error))
            return false;
        if (fullness != REDIS_HAS_ROOM && !sync->redis_full && !any_full)
            log_warning("Redis is nearly full: giving up the stored events that it retains, and "
                        "no longer keeping keys warm");
        any_full = any_full || fullness != REDIS_HAS_ROOM;
        int64_t removed = 0;
        do {
            if (!redis_trim(leader->redis, leader->checkpoint.term, fullness, &removed, error))
                return false;
        } while (removed > 0 && clock_steady_ms() < deadline_ms);
    }
    sync->redis_full = any_full;
    return true;
}

/* Reading the checkpoint ends the term after a restore of MySQL, even while no events come.
 * The functions may be missing because Redis was full, or an older release may have loaded its own.
 */
static bool run_maintenance(struct sync *sync, struct error *error)
{
    struct checkpoint found;
    return db_read_main_row(sync->leader.db, &found, error) &&
           checkpoint_check(&found, &sync->leader.checkpoint, error) && trim(sync, error) &&
           redis_install_library(sync->leader.redis, error);
}

static bool give_refill_its_turn(struct leader *leader, struct error *error)
{
    struct daemon_context *daemon = leader->daemon;
    if (daemon->refill_turn != TURN_WANTED)
        return true;
    if (!flush_settle(leader, error))
        return false;
    atomic_compare_exchange_strong(&daemon->refill_turn, &(enum turn){TURN_WANTED}, TURN_GIVEN);
    int64_t deadline_ms = clock_steady_ms() + REFILL_TURN_MAX_MS;
    while (daemon->refill_turn == TURN_GIVEN && !stop_requested() &&
           clock_steady_ms() < deadline_ms)
        stop_wait(1, -1);
    return true;
}

static bool fail_away(const struct error *why_away, struct error *error)
{
    *error = *why_away;
    return FAIL_WITHIN(error, "a drain needs every partition");
}

/* Stores one batch, and notes whether that has ended a drain. */
static bool flush(struct sync *sync, bool work_due, bool *more, struct error *error)
{
    struct leader *leader = &sync->leader;
    struct daemon_context *daemon = leader->daemon;
    if (!flush_batch(leader, more, error))
        return false;
    outage_over(&sync->outage);
    daemon->behind = *more && !stall_is_on_lock(leader->stall);
    if (daemon->drains && !*more && !leader_has_all(leader))
        return fail_away(&leader->why_away, error);
    sync->drained = daemon->drains && !*more && !work_due;
    return true;
}

/* Whether the term should end, so that an election can take in a partition that is back. */
static bool has_partition_returned(struct sync *sync)
{
    if (leader_has_all(&sync->leader) || clock_steady_ms() < sync->next_presence_ms)
        return false;
    sync->next_presence_ms = clock_steady_ms() + PRESENCE_EVERY_MS;
    return presence_has_changed(&sync->leader);
}

/* Flushes until a stop is requested, a drain is done, a partition is back, or something fails. */
static bool lead(struct sync *sync, struct error *error)
{
    struct leader *leader = &sync->leader;
    struct daemon_context *daemon = leader->daemon;
    int64_t interval_ms = daemon->drains ? 1 : daemon->config->flush_interval_ms;
    int64_t next_flush_ms = 0;
    int64_t next_maintenance_ms = 0;
    daemon->behind = true; /* until the first batch shows otherwise */
    while (!stop_requested() && !sync->drained && !has_partition_returned(sync)) {
        bool work_due = false;
        if (!leader_poll(leader, &work_due, error) || !forget_copies_append(leader, error))
            return false;
        int64_t now_ms = clock_steady_ms();
        if (now_ms >= next_flush_ms) {
            bool more = false;
            if (!flush(sync, work_due, &more, error))
                return false;
            next_flush_ms = more || leader->stored ? 0 : now_ms + interval_ms;
        }
        if (now_ms >= next_maintenance_ms || sync->drained) {
            if (!run_maintenance(sync, error))
                return false;
            next_maintenance_ms = now_ms + MAINTENANCE_EVERY_MS;
        }
        if (!give_refill_its_turn(leader, error))
            return false;
        int64_t idle_ms = next_flush_ms - clock_steady_ms();
        stop_wait(MIN(idle_ms, TICK_MS), -1);
    }
    return flush_settle(leader, error);
}

static bool stand_by(struct sync *sync, struct error *error)
{
    if (!sync->standing_by)
        log_info("another daemon leads this stream: standing by");
    sync->standing_by = true;
    sync->leader.is_newcomer = false; /* Another daemon uses this Redis, so it is the right one. */
    outage_over(&sync->outage);
    stop_wait(TICK_MS, -1);
    const struct daemon_context *daemon = sync->leader.daemon;
    if (!daemon->drains && !daemon->for_admin_session)
        return true;

    struct total_status total;
    if (!redis_read_total_status(sync->leader.redis, &total, error))
        return false;
    if (daemon->drains && total.away > 0)
        return fail_away(&total.why_away, error);
    sync->drained = daemon->drains && status_has_passed(&total.sum, ENTRY_ID_END);
    if (!total.sum.stall[0] || !sync->unstalled_ms)
        sync->unstalled_ms = clock_steady_ms();
    return stall_check_duration(daemon, sync->unstalled_ms, total.sum.stall, error);
}

static bool begin_term(struct sync *sync, struct error *error)
{
    struct leader *leader = &sync->leader;
    struct daemon_context *daemon = leader->daemon;
    redis_pin_servers(leader->redis);
    if (!election_win(leader, error) || !feed_begin_term(leader, error))
        return false;
    metric_set(METRIC_LEADER, 1);
    if (leader->resumes) {
        lease_show(daemon->lease, STATE_RESUMING);
        if (!flush_again(leader, error))
            return false;
    }
    if (!user_views_begin_term(leader, error) || !adoption_decide(leader, error))
        return false;
    if (daemon->term == 0 || sync->standing_by || leader->resumes)
        log_info("leading %s in term %" PRId64, daemon->config->stream, leader->checkpoint.term);
    sync->standing_by = false;
    presence_publish(leader);
    daemon->term = leader->checkpoint.term;
    daemon->leads = true;
    metric_add(METRIC_TERMS, 1);
    lease_show(daemon->lease, STATE_RUNNING);
    return true;
}

/* One attempt: checks the servers, and then leads for a term, or stands by for a moment. */
static bool serve(struct sync *sync, struct error *error)
{
    struct leader *leader = &sync->leader;
    struct daemon_context *daemon = leader->daemon;
    if (!sync->redis_checked && !check_redis_at_start(leader->redis, error))
        return false;
    sync->redis_checked = true;
    if (!redis_check_database(leader->redis, error) ||
        !redis_install_library(leader->redis, error) || !halt_check(&sync->halt, leader, error))
        return false;
    if (!sync->data_checked &&
        !check_data_at_start(daemon->config, leader->redis, leader->db, error))
        return false;
    sync->data_checked = true;
    bool held = false;
    /* An election may have to wait for a frozen leader's lock on the checkpoint row. */
    if (!db_connect(leader->db, error) || !db_limit_lock_waits(leader->db, false, error) ||
        !lease_take(daemon->lease, STATE_STARTING, &held, error))
        return false;
    bool ok = held ? begin_term(sync, error) && lead(sync, error) : stand_by(sync, error);
    daemon->leads = false;
    flush_abandon(leader);
    redis_unpin_servers(leader->redis);
    metric_set(METRIC_LEADER, 0);
    return ok;
}

/* Whether the daemon exits on this kind of error, instead of trying again. */
static bool is_final(const struct sync *sync, enum error_kind kind)
{
    const struct daemon_context *daemon = sync->leader.daemon;
    /* After an election has halted the stream, the next attempt reads and reports the reason. */
    if (kind == ERROR_CONFLICT || kind == ERROR_TERM_ENDED || kind == ERROR_COLD ||
        (kind == ERROR_HALTED && !sync->halt.reason))
        return false;
    return kind == ERROR_INPUT || daemon->drains || daemon->for_admin_session;
}

/* A pause ends the term, which is no failure. The next attempt logs the pause itself. */
static bool is_halt(struct sync *sync, const struct error *error)
{
    struct total_status total;
    struct error unused;
    return error->kind == ERROR_HALTED ||
           (error->kind == ERROR_TERM_ENDED &&
            redis_read_total_status(sync->leader.redis, &total, &unused) && total.sum.halted);
}

static void wait_to_retry(struct sync *sync, const struct error *error)
{
    if (is_halt(sync, error)) {
        stop_wait(sync->halt.reason ? TICK_MS : 0, -1);
        return;
    }
    int64_t delay_ms = outage_failed(&sync->outage, error);
    leader_publish_idle(&sync->leader, STATE_WAITING);
    stop_wait(delay_ms, -1);
}

static void *run_refill(void *daemon)
{
    refill_run(daemon);
    return NULL;
}

static bool run(struct daemon_context *daemon, struct error *error)
{
    daemon->lease = lease_open(daemon->config);
    pthread_t refill = thread_start(run_refill, daemon);
    struct sync sync = {
        .leader = {daemon, redis_new(daemon->config), db_new(daemon->config, DB_WRITER)},
        .redis_checked = daemon->for_admin_session,
        .data_checked = daemon->for_admin_session,
        .outage = {.job = "sync"},
    };
    sync.leader.stall = stall_new(daemon->config);
    sync.leader.partitions =
        memory_new(daemon->config->model.partition_count * sizeof *sync.leader.partitions);
    heartbeat_begin(LOOP_SYNC);
    bool ok = true;
    while (ok && !stop_requested() && !sync.drained) {
        if (serve(&sync, error) || stop_requested())
            continue;
        ok = !is_final(&sync, error->kind);
        if (ok)
            wait_to_retry(&sync, error);
    }
    stall_free(sync.leader.stall);
    free(sync.leader.partitions);
    list_release(&sync.leader.present);
    redis_free(sync.leader.redis);
    db_free(sync.leader.db);
    stop_request();
    pthread_join(refill, NULL);
    lease_close(daemon->lease);
    if (ok && daemon->drains && !sync.drained)
        return FAIL(error, ERROR_NO, "stopped before the backlog was empty");
    return ok;
}

bool daemon_run(struct config *config, bool drain, struct error *error)
{
    return run(&(struct daemon_context){config, .drains = drain}, error);
}

bool daemon_run_for_admin_session(struct config *config, struct error *error)
{
    return run(&(struct daemon_context){config, .for_admin_session = true}, error);
}
