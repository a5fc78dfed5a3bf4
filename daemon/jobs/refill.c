#include "jobs/refill.h"

#include "base/clock.h"
#include "base/outage.h"
#include "base/stop.h"
#include "jobs/fills.h"
#include "jobs/upkeep.h"
#include "redis/listener.h"
#include "redis/upkeep.h"

enum { POLL_MS = 50, NEW_TERM_POLL_MS = 5 };

struct refill {
    struct team *team;
    struct filler filler;
    struct upkeep *upkeep; /* NULL between terms */
    struct redis *listener;
    int64_t listen_from_ms;
    struct outage outage, listener_outage;
};

static void end_term(struct refill *refill)
{
    fills_abandon(&refill->filler);
    upkeep_free(refill->upkeep);
    refill->upkeep = NULL;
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
    struct arena arena = {0};
    struct list expired = {0};
    if (redis_listen(refill->listener, duration_ms, &arena, &expired, error))
        outage_over(&refill->listener_outage);
    else
        refill->listen_from_ms = now_ms + outage_failed(&refill->listener_outage, error);
    bool ok = redis_note_expired(refill->filler.redis, refill->filler.fill.term, &expired, error);
    list_release(&expired);
    arena_free(&arena);
    return ok;
}

static bool fill(struct refill *refill, bool *busy, struct error *error)
{
    struct filler *filler = &refill->filler;
    struct wanted wanted = {0};
    bool ok = redis_read_wanted(filler->redis, filler->fill.term, &wanted, error);
    *busy = filler->loads.count > 0;
    for (size_t queue = 0; queue < QUEUE_COUNT; queue++)
        *busy = *busy || wanted.items[queue].count > 0;
    ok = ok && (!*busy || fills_round(filler, &wanted, error));
    wanted_free(&wanted);
    return ok;
}

static bool work(struct refill *refill, struct error *error)
{
    int64_t next_ms = 0;
    bool busy = false;
    _Atomic enum turn *turn = &refill->team->refill_turn;
    bool our_turn = *turn == TURN_GIVEN;
    bool ok = upkeep_step(refill->upkeep, refill->filler.redis, &next_ms, error) &&
              fill(refill, &busy, error);
    if (ok || our_turn || error->kind != ERROR_STALE)
        *turn = TURN_NONE;
    else
        atomic_compare_exchange_strong(turn, &(enum turn){TURN_NONE}, TURN_WANTED);
    if (!ok)
        return false;
    outage_over(&refill->outage);
    return listen_until(refill, busy ? 0 : next_ms, error);
}

/* Returns how long to wait. */
static int64_t recover(struct refill *refill, const struct error *error)
{
    if (error->kind == ERROR_STALE)
        return 1;
    if (error->kind == ERROR_DEPOSED || error->kind == ERROR_COLD) {
        end_term(refill);
        return 0;
    }
    return stop_requested() ? 0 : outage_failed(&refill->outage, error);
}

void refill_run(struct team *team)
{
    const struct config *config = team->config;
    struct refill refill = {
        .team = team,
        .filler = {&config->model, redis_new(config), db_new(config, DB_READER)},
        .listener = redis_new(config),
        .outage = {.job = "refill"},
        .listener_outage = {.job = "listening for expired keys"},
    };
    while (!stop_requested()) {
        int64_t term = team->term;
        if (term != refill.filler.fill.term) {
            end_term(&refill);
            refill.filler.fill.term = term;
            refill.upkeep = upkeep_new(&config->model, term);
        }
        struct error error;
        if (!refill.upkeep)
            stop_wait(NEW_TERM_POLL_MS, -1);
        else if (!work(&refill, &error))
            stop_wait(recover(&refill, &error), -1);
    }
    end_term(&refill);
    redis_free(refill.listener);
    redis_free(refill.filler.redis);
    db_free(refill.filler.db);
}
