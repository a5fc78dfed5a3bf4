/* The daemon's second job: bring keys back from MySQL. It has a thread and connections of its own,
 * so that a reader never waits for the backlog. */
#include "base/log.h"
#include "base/thread.h"
#include "fill/fill.h"

#include <stdlib.h>
#include <string.h>

enum { POLL_MS = 50, NEW_TERM_POLL_MS = 5, BEHIND_PAUSE_MS = 500, PATIENCE_MS = 100 };

struct refill {
    struct daemon_context *daemon;
    struct filler filler;
    bool in_term;
    struct resync resync;
    struct keep_warm *sweeps; /* one for each view */
    struct redis *listener;
    int64_t listen_from_ms;
    int64_t background_ms; /* when the background queues last had a round */
    int64_t filled_ms;     /* when a round was last not refused */
    struct outage outage, listener_outage;
};

static void end_term(struct refill *refill)
{
    fills_abandon(&refill->filler);
    redis_disconnect(refill->listener); /* Redis would keep the messages that nobody reads. */
    refill->resync = (struct resync){0};
    refill->in_term = false;
}

/* A term follows each failure. If that was a failover, the old servers may still answer reads. */
static void begin_term(struct refill *refill, int64_t term)
{
    end_term(refill);
    redis_disconnect(refill->filler.fill.redis);
    db_disconnect(refill->filler.fill.db);
    refill->filler.fill.term = term;
    refill->in_term = true;
    memset(refill->sweeps, 0, refill->filler.model->views.count * sizeof(struct keep_warm));
}

/* Waits for work. Refills go on without the listener, only later. */
static bool listen_until(struct refill *refill, int64_t deadline_ms, struct error *error)
{
    int64_t now_ms = clock_steady_ms();
    int64_t duration_ms = MIN(deadline_ms - now_ms, POLL_MS);
    if (now_ms < refill->listen_from_ms) {
        stop_wait(duration_ms, -1);
        return true;
    }
    struct key_page expired;
    key_page_open(&expired, refill->filler.model);
    if (redis_listen(refill->listener, duration_ms, &expired, error))
        outage_over(&refill->listener_outage);
    else
        refill->listen_from_ms = now_ms + outage_failed(&refill->listener_outage, error);
    bool ok =
        redis_note_expired(refill->filler.fill.redis, refill->filler.fill.term, &expired, error);
    key_page_close(&expired);
    return ok;
}

/* Takes the steps of the slow walks that are due, and says when the next one is. */
static bool walk(struct refill *refill, int64_t *next_ms, struct error *error)
{
    struct filler *filler = &refill->filler;
    if (!resync_step(&refill->resync, filler, error))
        return false;
    *next_ms = refill->resync.due_ms;
    for (size_t i = 0; i < filler->model->views.count; i++) {
        struct keep_warm *sweep = &refill->sweeps[i];
        if (!keep_warm_step(sweep, filler->fill.redis, filler->fill.term,
                            filler->model->views.items[i], error))
            return false;
        *next_ms = MIN(*next_ms, sweep->due_ms);
    }
    return true;
}

/* Each commit refuses fills for a moment. That is no reason to hold up the flushes. */
static void ask_for_turn(struct refill *refill, bool refused, bool had_turn)
{
    _Atomic enum turn *turn = &refill->daemon->refill_turn;
    if (!refused || had_turn) {
        *turn = TURN_NONE;
        refill->filled_ms = clock_steady_ms();
    } else if (clock_steady_ms() - refill->filled_ms > PATIENCE_MS) {
        atomic_compare_exchange_strong(turn, &(enum turn){TURN_NONE}, TURN_WANTED);
    }
}

static bool work(struct refill *refill, struct error *error)
{
    int64_t next_ms = 0;
    bool busy = false;
    bool our_turn = refill->daemon->refill_turn == TURN_GIVEN;
    bool background = !refill->daemon->behind || our_turn ||
                      clock_steady_ms() - refill->background_ms >= BEHIND_PAUSE_MS;
    int64_t began_ms = clock_steady_ms();
    bool ok =
        walk(refill, &next_ms, error) && fills_round(&refill->filler, background, &busy, error);
    ask_for_turn(refill, !ok && error->kind == ERROR_STALE, our_turn);
    if (!ok)
        return false;
    if (background)
        refill->background_ms = clock_steady_ms();
    outage_over(&refill->outage);
    if (refill->filler.rows_due_ms > began_ms) /* Their bell may have rung during the rest. */
        next_ms = MIN(next_ms, refill->filler.rows_due_ms);
    return listen_until(refill, busy ? 0 : next_ms, error);
}

/* Returns how long to wait. */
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

void refill_run(struct daemon_context *daemon)
{
    const struct config *config = daemon->config;
    struct refill refill = {
        .daemon = daemon,
        .filler = filler_new(config),
        .sweeps = memory_new(config->model.views.count * sizeof(struct keep_warm)),
        .listener = redis_new(config),
        .outage = {.job = "refill"},
        .listener_outage = {.job = "listening for expired keys"},
    };
    heartbeat_begin(LOOP_REFILL);
    while (!stop_requested()) {
        int64_t term = daemon->term;
        if (term != refill.filler.fill.term)
            begin_term(&refill, term);
        struct error error;
        if (!refill.in_term)
            stop_wait(NEW_TERM_POLL_MS, -1);
        else if (!work(&refill, &error))
            stop_wait(recover(&refill, &error), -1);
    }
    filler_free(&refill.filler);
    free(refill.sweeps);
    redis_free(refill.listener);
}
