#include "tools/suspects.h"

#include "base/clock.h"
#include "jobs/numbers.h"
#include "mysql/checkpoint.h"
#include "mysql/read.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { SETTLE_WAIT_MS = 1000 };

struct comparison {
    struct tool *tool;
    const struct view *view;
    struct list *readings;
    struct arena *arena;
    bool of_pairs;
};

static bool pair_differs(const struct view *view, const struct pair_reading *reading)
{
    if (!reading->cached)
        return false;
    if (!reading->cached[0] || !reading->pair.holds)
        return reading->cached[0] || reading->pair.holds;
    /* The application's scores come from its own clock. */
    return view->sorted && !view->owned &&
           strtod(reading->cached, NULL) != (double)reading->pair.since_ms;
}

static bool number_differs(const struct view *view, const struct number_reading *reading)
{
    char stored[24];
    snprintf(stored, sizeof stored, "%" PRId64, reading->tally.count);
    const char *cached = reading->cached ? reading->cached : view->owned ? "0" : stored;
    return !span_is(span_of(cached), stored);
}

static bool read_both_sides(const struct comparison *c, struct error *error)
{
    struct tool *tool = c->tool;
    struct checkpoint snapshot;
    bool ok =
        db_begin_snapshot(tool->db, &snapshot, error) &&
        (c->of_pairs ? redis_inspect_pairs(tool->redis, c->view, c->readings, c->arena, error) &&
                           db_read_pairs(tool->db, c->view->relation, c->readings, error)
                     : numbers_read(tool->redis, tool->db, snapshot.position, c->view, c->readings,
                                    c->arena, error));
    db_rollback(tool->db);
    return ok;
}

static bool look(const struct comparison *c, struct error *error)
{
    if (!read_both_sides(c, error))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < c->readings->count; i++) {
        void *reading = c->readings->items[i];
        if (c->of_pairs ? pair_differs(c->view, reading) : number_differs(c->view, reading))
            c->readings->items[kept++] = reading;
    }
    c->readings->count = kept;
    return true;
}

/* A new leader needs the row to finish a settle, so this does not wait long. */
static bool lock_and_settle(struct tool *tool, struct error *error)
{
    struct checkpoint locked;
    if (!db_lock_checkpoint(tool->writer, &locked, error))
        return false;
    int64_t deadline_ms = clock_steady_ms() + SETTLE_WAIT_MS;
    while (tool_go_on(tool, error)) {
        if (tool->status.sound && entry_id_compare(tool->status.settled, locked.position) == 0)
            return true;
        if (!tool->status.sound || clock_steady_ms() > deadline_ms)
            return FAIL(error, ERROR_STALE, "the cache has not settled");
        clock_sleep(1);
    }
    return false;
}

static bool look_until_done(const struct comparison *c, bool locks, struct error *error)
{
    while (c->readings->count > 0) {
        bool ok = (!locks || lock_and_settle(c->tool, error)) && look(c, error);
        db_rollback(c->tool->writer);
        if (ok)
            break;
        if ((error->kind != ERROR_STALE && error->kind != ERROR_CONFLICT) ||
            !tool_wait(c->tool, error))
            return false;
    }
    return true;
}

bool suspects_keep_pairs(struct tool *tool, const struct view *view, struct list *readings,
                         struct arena *arena, struct error *error)
{
    struct comparison pairs = {tool, view, readings, arena, .of_pairs = true};
    list_sort_unique(readings, pair_compare);
    return look_until_done(&pairs, false, error) && look_until_done(&pairs, true, error);
}

bool suspects_keep_numbers(struct tool *tool, const struct view *view, struct list *readings,
                           struct arena *arena, struct error *error)
{
    struct comparison numbers = {tool, view, readings, arena};
    return look_until_done(&numbers, false, error) && look_until_done(&numbers, true, error);
}

bool suspects_keep_sizes(struct tool *tool, const struct view *view, struct list *readings,
                         struct arena *arena, struct error *error)
{
    return look_until_done(&(struct comparison){tool, view, readings, arena}, false, error);
}
