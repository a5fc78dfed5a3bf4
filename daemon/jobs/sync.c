#include "jobs/sync.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/outage.h"
#include "base/stop.h"
#include "jobs/election.h"
#include "jobs/flush.h"
#include "mysql/checkpoint.h"
#include "mysql/schema.h"
#include "redis/install.h"
#include "redis/leader.h"
#include "redis/status.h"

#include <inttypes.h>

enum { TICK_MS = 100, CHORES_EVERY_MS = 1000, TRIM_BUDGET_MS = 100, REFILL_TURN_MAX_MS = 60000 };

struct sync {
    struct leader leader;
    bool drain, drained;
    bool standing_by, full;
    const char *state; /* to stand for election in */
    struct outage outage;
};

static bool trim(struct sync *sync, struct error *error)
{
    struct leader *leader = &sync->leader;
    bool full = false;
    if (!redis_nearly_full(leader->redis, &full, error))
        return false;
    if (full && !sync->full)
        log_warning("Redis is nearly full: giving up the stored events that it retains");
    sync->full = full;

    int64_t deadline_ms = clock_steady_ms() + TRIM_BUDGET_MS;
    int64_t removed = 1;
    while (removed > 0 && clock_steady_ms() < deadline_ms)
        if (!redis_trim(leader->redis, leader->checkpoint.term, full, &removed, error))
            return false;
    return true;
}

/* Reading the checkpoint notices a restore even while no events come. */
static bool do_chores(struct sync *sync, struct error *error)
{
    struct checkpoint found;
    return db_read_checkpoint(sync->leader.db, &found, error) &&
           checkpoint_check(&found, &sync->leader.checkpoint, error) && trim(sync, error);
}

static void give_refill_its_turn(struct team *team)
{
    if (!atomic_compare_exchange_strong(&team->refill_turn, &(enum turn){TURN_WANTED}, TURN_GIVEN))
        return;
    int64_t deadline_ms = clock_steady_ms() + REFILL_TURN_MAX_MS;
    while (team->refill_turn == TURN_GIVEN && !stop_requested() && clock_steady_ms() < deadline_ms)
        clock_sleep(1);
}

static bool lead(struct sync *sync, struct error *error)
{
    struct leader *leader = &sync->leader;
    const struct config *config = leader->team->config;
    int64_t next_flush_ms = 0;
    int64_t next_chores_ms = 0;
    while (!stop_requested() && !sync->drained) {
        bool resync_due = false;
        if (!redis_check_term(leader->redis, leader->checkpoint.term, &resync_due, error))
            return false;
        int64_t now_ms = clock_steady_ms();
        if (now_ms >= next_flush_ms) {
            bool more = false;
            if (!flush_batch(leader, &more, error))
                return false;
            outage_over(&sync->outage);
            next_flush_ms = more ? 0 : now_ms + (sync->drain ? 1 : config->flush_interval_ms);
            sync->drained = sync->drain && !more && !resync_due;
        }
        if (now_ms >= next_chores_ms || sync->drained) {
            if (!do_chores(sync, error))
                return false;
            next_chores_ms = now_ms + CHORES_EVERY_MS;
        }
        give_refill_its_turn(leader->team);
        int64_t idle_ms = next_flush_ms - clock_steady_ms();
        stop_wait(MIN(idle_ms, TICK_MS), -1);
    }
    return true;
}

static bool stand_by(struct sync *sync, struct error *error)
{
    if (!sync->standing_by)
        log_info("another daemon leads this stream: standing by");
    sync->standing_by = true;
    outage_over(&sync->outage);
    stop_wait(TICK_MS, -1);
    if (!sync->drain)
        return true;

    struct stream_status status;
    if (!redis_read_status(sync->leader.redis, &status, error))
        return false;
    sync->drained = status.backlog == 0 && status.sound;
    return !status.restored ||
           FAIL(error, ERROR_RESTORED, "MySQL was restored: see the log of the daemon that leads");
}

static bool serve(struct sync *sync, struct error *error)
{
    struct leader *leader = &sync->leader;
    struct team *team = leader->team;
    bool held = false;
    if (!db_connect(leader->db, error) || !db_bind(leader->db, team->config, error) ||
        !lease_take(team->lease, sync->state, &held, error))
        return false;
    if (!held)
        return stand_by(sync, error);
    if (!election_win(leader, error))
        return false;

    if (team->term == 0 || sync->standing_by)
        log_info("leading %s in term %" PRId64, team->config->stream, leader->checkpoint.term);
    sync->standing_by = false;
    team->term = leader->checkpoint.term;
    lease_show(team->lease, STATE_RUNNING);
    return lead(sync, error);
}

static void show_outage(struct sync *sync, enum error_kind kind)
{
    struct team *team = sync->leader.team;
    bool restored = kind == ERROR_RESTORED;
    sync->state = restored ? STATE_RESTORED : STATE_STARTING;
    if (!lease_show(team->lease, restored ? STATE_RESTORED : STATE_WAITING) || !team->config->bound)
        return;
    /* Even if Redis is flushed while MySQL is away, the functions go on taking writes. */
    struct error unused;
    bool in_force = false;
    IGNORE_FAILURE(
        redis_install_settings(sync->leader.redis, lease_owner(team->lease), &in_force, &unused));
}

static bool is_final(const struct sync *sync, enum error_kind kind)
{
    return kind == ERROR_INPUT ||
           (sync->drain && kind != ERROR_CONFLICT && kind != ERROR_DEPOSED && kind != ERROR_COLD);
}

bool sync_run(struct team *team, bool drain, struct error *error)
{
    struct sync sync = {
        .leader = {team, redis_new(team->config), db_new(team->config, DB_WRITER)},
        .drain = drain,
        .state = STATE_STARTING,
        .outage = {.job = "sync"},
    };
    bool ok = true;
    while (ok && !stop_requested() && !sync.drained) {
        if (serve(&sync, error) || stop_requested())
            continue;
        ok = !is_final(&sync, error->kind);
        if (ok) {
            int64_t delay_ms = outage_failed(&sync.outage, error);
            show_outage(&sync, error->kind);
            stop_wait(delay_ms, -1);
        }
    }
    redis_free(sync.leader.redis);
    db_free(sync.leader.db);
    if (ok && drain && !sync.drained)
        return FAIL(error, ERROR_NO, "stopped before the backlog was empty");
    return ok;
}
