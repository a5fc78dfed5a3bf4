/* The refill thread. It has connections of its own, so that a reader never waits for the backlog.
 * It runs passes of fills (schedule.c), and between them waits for more work (listener.c). */
#include "base/thread.h"
#include "fill/fill.h"

enum {
    NEW_TERM_POLL_MS = 5,
    REJOIN_AFTER_MS = 1000,
    BEHIND_PAUSE_MS = 250, /* between background rounds, while the flush has a backlog */
    ASK_FOR_TURN_MS = 100, /* how long fills may be refused before the flush is asked to wait */
};

struct refill {
    struct daemon_context *daemon;
    struct filler filler;
    struct schedule *schedule; /* NULL outside a term */
    struct listener listener;
    int64_t ended_ms;      /* when the last term ended */
    int64_t background_ms; /* when the background queues last had a round */
    int64_t filled_ms;     /* when a round was last not refused */
    int64_t commits;       /* the daemon's, by then */
    struct outage outage;
};

static void end_term(struct refill *refill)
{
    for (size_t i = 0; i < refill->filler.model->partition_count; i++)
        filler_drop_loads(&refill->filler, i);
    schedule_free(refill->schedule);
    refill->schedule = NULL;
    listener_close(&refill->listener);
    refill->ended_ms = clock_steady_ms();
}

/* Reconnects: a new term may follow a failover, and the old servers may still answer reads. */
static void begin_term(struct refill *refill, int64_t term)
{
    end_term(refill);
    redis_disconnect(refill->filler.fill.redis);
    db_disconnect(refill->filler.fill.db);
    refill->filler.fill.term = term;
    refill->schedule = schedule_new(refill->daemon, &refill->filler);
}

/* Redis refuses fills for a moment after each commit. So ask the flush to wait between two batches
 * only if they have been refused for a while, and for more than one commit. */
static void ask_for_turn(struct refill *refill, bool refused, bool had_turn)
{
    _Atomic enum turn *turn = &refill->daemon->refill_turn;
    if (!refused || had_turn) {
        *turn = TURN_NONE;
        refill->filled_ms = clock_steady_ms();
        refill->commits = refill->daemon->commits;
    } else if (clock_steady_ms() - refill->filled_ms > ASK_FOR_TURN_MS &&
               refill->daemon->commits > refill->commits + 1) {
        atomic_compare_exchange_strong(turn, &(enum turn){TURN_NONE}, TURN_WANTED);
    }
}

static bool fill_and_wait(struct refill *refill, struct error *error)
{
    bool busy = false;
    bool our_turn = refill->daemon->refill_turn == TURN_GIVEN;
    bool background = !refill->daemon->behind || our_turn ||
                      clock_steady_ms() - refill->background_ms >= BEHIND_PAUSE_MS;
    int64_t began_ms = clock_steady_ms();
    bool ok = schedule_run_pass(refill->schedule, background, &busy, error);
    ask_for_turn(refill, !ok && error->kind == ERROR_STALE, our_turn);
    if (!ok)
        return false;
    if (background)
        refill->background_ms = clock_steady_ms();
    outage_over(&refill->outage);
    int64_t next_ms = schedule_next_due_ms(refill->schedule);
    /* A wakeup may have been consumed while the row caches paused, so wake when the pause ends. */
    if (refill->filler.rows_due_ms > began_ms)
        next_ms = MIN(next_ms, refill->filler.rows_due_ms);
    int64_t idle_ms = busy ? 0 : MIN(next_ms - clock_steady_ms(), REFILL_POLL_MS);
    return listener_wait(&refill->listener, &refill->filler.fill, idle_ms, error);
}

/* Handles a failed round. Returns how many milliseconds to wait. */
static int64_t recover(struct refill *refill, const struct error *error)
{
    if (error->kind == ERROR_STALE)
        return 1;
    if (error->kind == ERROR_TERM_ENDED || error->kind == ERROR_COLD) {
        end_term(refill);
        return 0;
    }
    return stop_requested() ? 0 : outage_failed(&refill->outage, error);
}

/* A cluster's old primary may have refused a term that the sync thread still has. */
static bool should_rejoin(const struct refill *refill)
{
    return !refill->schedule && refill->daemon->leads &&
           clock_steady_ms() - refill->ended_ms >= REJOIN_AFTER_MS;
}

void refill_run(struct daemon_context *daemon)
{
    struct refill refill = {
        .daemon = daemon,
        .filler = filler_new(daemon->config),
        .listener = {daemon, redis_new(daemon->config), .outage.job = "listening for expired keys"},
        .outage = {.job = "refill"},
    };
    heartbeat_begin(LOOP_REFILL);
    while (!stop_requested()) {
        int64_t term = daemon->term;
        if (term != refill.filler.fill.term || should_rejoin(&refill))
            begin_term(&refill, term);
        struct error error;
        if (!refill.schedule)
            stop_wait(NEW_TERM_POLL_MS, -1);
        else if (!fill_and_wait(&refill, &error))
            stop_wait(recover(&refill, &error), -1);
    }
    end_term(&refill);
    filler_free(&refill.filler);
    redis_free(refill.listener.redis);
}
