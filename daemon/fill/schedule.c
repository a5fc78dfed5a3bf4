/* Decides in which partitions the refill thread runs a round of fills, and when it takes a step of
 * a resync or of keep-warm (keep_warm.lua), which queues recently used keys that are about to
 * expire.
 *
 * With several partitions, a pass first asks them all at once which have work. It then serves the
 * waiting callers of all, but the background work of only one. */
#include "fill/fill.h"
#include "model/login.h"

#include <stdlib.h>

/* One view's walk through its recently used keys. */
struct keep_warm {
    struct cursor cursor;
    int64_t due_ms; /* of its next step, on the steady clock */
};

struct partition_work {
    struct resync resync;
    struct keep_warm *walks; /* one for each view */
    int64_t due_ms;          /* of the next step of any of those */
    int64_t rests_until_ms;  /* Its background work could not be done, as in a full Redis. */
    bool has_callers, has_background;
};

struct schedule {
    const struct daemon_context *daemon;
    struct filler *filler;
    struct partition_work *partitions;
    size_t background_turn; /* the partition whose background work came last */
    struct arena arena;
};

struct schedule *schedule_new(const struct daemon_context *daemon, struct filler *filler)
{
    const struct model *model = filler->model;
    struct schedule *schedule = memory_new(sizeof *schedule);
    struct arena *arena = &schedule->arena;
    *schedule = (struct schedule){daemon, filler};
    schedule->partitions = arena_new(arena, model->partition_count * sizeof *schedule->partitions);
    for (size_t i = 0; i < model->partition_count; i++)
        schedule->partitions[i].walks =
            arena_new(arena, model->views.count * sizeof(struct keep_warm));
    return schedule;
}

void schedule_free(struct schedule *schedule)
{
    if (schedule)
        arena_free(&schedule->arena);
    free(schedule);
}

/* Queues the keys that are in the last eighth of their lifetime. A pass takes a twentieth of the
 * lifetime, so it sees each key at least twice in that eighth. Its steps are spread evenly. */
static bool keep_warm_step(struct keep_warm *walk, const struct fill *fill, const struct view *view,
                           struct error *error)
{
    if (clock_steady_ms() < walk->due_ms)
        return true;
    int64_t life_ms = view->ttl_ms > 0 ? MIN(view->ttl_ms, DAY_MS) : DAY_MS;
    redis_begin_fenced(fill->redis, "_sweep", fill->term);
    redis_add(fill->redis, view->name);
    redis_add_number(fill->redis, life_ms / 8);
    struct reply reply;
    if (!redis_call_with_cursor(fill->redis, &walk->cursor, &reply, error))
        return false;
    int64_t key_count = reply_number(reply_at(reply, 1));
    if (!reply_check(reply, error))
        return false;
    walk->due_ms = clock_steady_ms() + life_ms / 20 / (key_count / KEYS_PER_CALL + 1);
    return true;
}

/* Takes the selected partition's steps of the resync and of keep-warm that are due. */
static bool take_due_steps(struct filler *filler, struct partition_work *work, struct error *error)
{
    if (work->has_background && work->resync.phase == RESYNC_IDLE)
        work->resync.due_ms = 0;
    if (!resync_step(&work->resync, filler, error))
        return false;
    work->due_ms = INT64_MAX;
    for (size_t i = 0; i < filler->model->views.count; i++) {
        if (!keep_warm_step(&work->walks[i], &filler->fill, filler->model->views.items[i], error))
            return false;
        work->due_ms = MIN(work->due_ms, work->walks[i].due_ms);
    }
    /* An idle resync only looks for a request, which find_work and the next pass do too. */
    if (work->resync.phase != RESYNC_IDLE)
        work->due_ms = MIN(work->due_ms, work->resync.due_ms);
    return true;
}

static void send_exists(struct redis *redis, const char *const *names, const struct list *caches)
{
    redis_begin(redis, "EXISTS");
    for (; *names; names++)
        redis_add_key(redis, *names);
    struct text name = {0};
    for (size_t i = 0; caches && i < caches->count; i++) {
        text_clear(&name);
        text_format(&name, "queue:%s", ((const struct row_cache *)caches->items[i])->name);
        redis_add_key(redis, text_string(&name));
    }
    text_free(&name);
    redis_send(redis);
}

static bool receive_exists(struct redis *redis, bool *any, struct error *error)
{
    struct reply count;
    bool ok = redis_receive(redis, &count, error);
    *any = ok && reply_number(count) > 0;
    return ok || redis_is_away(redis);
}

/* Finds which partitions have queued keys. With only one, its round finds that as quickly. */
static bool find_work(struct schedule *schedule, struct error *error)
{
    static const char *const for_callers[] = {"queue:now", "queue:overflow", NULL};
    static const char *const in_background[] = {"queue:soon", "queue:later", "queue:bulk",
                                                "resync",     "resyncing",   NULL};
    const struct model *model = schedule->filler->model;
    struct redis *redis = schedule->filler->fill.redis;
    for (size_t i = 0; model->partition_count > 1 && redis_select_index(redis, i); i++) {
        if (schedule->daemon->is_away[i])
            continue;
        send_exists(redis, for_callers, &model->row_caches);
        send_exists(redis, in_background, NULL);
    }
    while (redis_awaits_reply(redis)) {
        bool has_callers = false;
        bool has_background = false;
        if (!receive_exists(redis, &has_callers, error) ||
            !receive_exists(redis, &has_background, error))
            return false;
        struct partition_work *work = &schedule->partitions[redis_partition(redis)->index];
        work->has_callers = has_callers;
        work->has_background = has_background;
    }
    return true;
}

static int64_t background_due_ms(const struct partition_work *work)
{
    return work->has_background ? MIN(work->due_ms, work->rests_until_ms) : work->due_ms;
}

/* Moves the turn to the next partition with background work. If none has any, it moves on by one,
 * so that each still gets a round now and then. */
static void pass_background_turn(struct schedule *schedule)
{
    size_t count = schedule->filler->model->partition_count;
    for (size_t step = 1; step <= count; step++) {
        size_t index = (schedule->background_turn + step) % count;
        const struct partition_work *work = &schedule->partitions[index];
        if (!schedule->daemon->is_away[index] && background_due_ms(work) <= clock_steady_ms()) {
            schedule->background_turn = index;
            return;
        }
    }
    schedule->background_turn =
        schedule->background_turn + 1 < count ? schedule->background_turn + 1 : 0;
}

/* Runs a round in each partition that has work. A partition that is away is the sync thread's to
 * report. One whose snapshot was stale does not hold up the others. */
static bool run_rounds(struct schedule *schedule, bool background, bool *busy, struct error *error)
{
    struct filler *filler = schedule->filler;
    struct redis *redis = filler->fill.redis;
    bool any_stale = false;
    for (size_t i = 0; redis_select_index(redis, i); i++) {
        struct partition_work *work = &schedule->partitions[i];
        bool has_turn = i == schedule->background_turn;
        if (schedule->daemon->is_away[i] ||
            !(has_turn || work->has_callers || filler->loads[i].count > 0))
            continue;
        bool had_work = false;
        bool ok = (!has_turn || take_due_steps(filler, work, error)) &&
                  filler_run_round(filler, background && has_turn, &had_work, error);
        if (!ok && error->kind != ERROR_STALE && !redis_is_away(redis))
            return false;
        any_stale = any_stale || (!ok && error->kind == ERROR_STALE);
        *busy = *busy || (ok && had_work);
        int64_t later_ms =
            clock_steady_ms() + REFILL_POLL_MS * (int64_t)filler->model->partition_count;
        if (!ok && redis_is_away(redis))
            work->due_ms = work->rests_until_ms = later_ms;
        else if (ok && has_turn && work->has_background && !had_work)
            work->rests_until_ms = later_ms;
    }
    return !any_stale || FAIL(error, ERROR_STALE, "a snapshot was stale");
}

int64_t schedule_next_due_ms(const struct schedule *schedule)
{
    int64_t due_ms = INT64_MAX;
    for (size_t i = 0; i < schedule->filler->model->partition_count; i++) {
        const struct partition_work *work = &schedule->partitions[i];
        if (!schedule->daemon->is_away[i])
            due_ms = MIN(due_ms, background_due_ms(work));
    }
    return due_ms;
}

bool schedule_run_pass(struct schedule *schedule, bool background, bool *busy, struct error *error)
{
    if (!find_work(schedule, error))
        return false;
    pass_background_turn(schedule);
    return run_rounds(schedule, background, busy, error);
}
