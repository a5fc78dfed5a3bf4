#include "jobs/fills.h"

#include "base/clock.h"
#include "base/fault.h"
#include "base/metrics.h"
#include "base/outage.h"
#include "jobs/numbers.h"
#include "jobs/row_fills.h"
#include "mysql/checkpoint.h"
#include "mysql/read.h"
#include "redis/login.h"

#include <stdlib.h>
#include <string.h>

enum { QUEUE_BUDGET_MS = 20, BACKGROUND_LOADS = 8, ROWS_REST_FACTOR = 4, ROWS_REST_MAX_MS = 200 };

/* A view whose table is missing or forbidden rests between tries, and holds up no other. */
struct trouble {
    struct outage outage;
    int64_t rests_until_ms;
};

struct load {
    struct item item;
    struct bookmark bookmark;
    struct staging staging;
};

struct filler filler_new(const struct config *config)
{
    const struct list *views = &config->model.views;
    const struct list *caches = &config->model.row_caches;
    struct filler filler = {&config->model, redis_new(config), db_new(config, DB_READER)};
    filler.troubles = memory_new((views->count + caches->count) * sizeof *filler.troubles);
    filler.resting = memory_new(views->count * sizeof *filler.resting);
    for (size_t i = 0; i < views->count; i++)
        filler.troubles[i].outage.job = ((const struct view *)views->items[i])->name;
    for (size_t i = 0; i < caches->count; i++)
        filler.troubles[views->count + i].outage.job =
            ((const struct row_cache *)caches->items[i])->name;
    return filler;
}

void filler_free(struct filler *filler)
{
    fills_abandon(filler);
    redis_free(filler->redis);
    db_free(filler->db);
    free(filler->troubles);
    free(filler->resting);
}

/* Returns `ok`. */
static bool note_outcome(struct filler *filler, size_t index, bool ok, const struct error *error)
{
    struct trouble *trouble = &filler->troubles[index];
    if (ok) {
        outage_over(&trouble->outage);
    } else if (error->kind == ERROR_SERVER || error->kind == ERROR_SCHEMA) {
        trouble->rests_until_ms = clock_steady_ms() + outage_failed(&trouble->outage, error);
        filler->noted = true;
    }
    return ok;
}

static bool fill_flags(struct filler *filler, const struct view *view, const struct list *items,
                       struct arena *arena, struct error *error)
{
    struct list pairs = {0};
    for (size_t i = 0; i < items->count; i++) {
        struct pair *pair = arena_new(arena, sizeof *pair);
        *pair = item_pair(items->items[i], NULL);
        list_append_in(arena, &pairs, pair);
    }
    if (!db_read_pairs(filler->db, view->relation, &pairs, error))
        return false;
    fault_point("before-fill");
    return redis_fill_flags(filler->redis, &filler->fill, view, &pairs, error);
}

static bool fill_numbers(struct filler *filler, const struct view *view, const struct list *items,
                         struct arena *arena, struct error *error)
{
    struct list tallies = number_readings_new(items, arena);
    if (!numbers_read_stored(filler->db, view, &tallies, arena, error))
        return false;
    fault_point("before-fill");
    return redis_fill_tallies(filler->redis, &filler->fill, view, &tallies, error);
}

static bool adjust_numbers(struct filler *filler, const struct view *view, const struct list *items,
                           struct arena *arena, struct error *error)
{
    struct list readings = number_readings_new(items, arena);
    if (!numbers_read(filler->redis, filler->db, filler->fill.snapshot.position, view, &readings,
                      arena, error))
        return false;
    for (size_t i = 0; i < readings.count; i++) {
        struct number_reading *reading = readings.items[i];
        char *end = NULL;
        int64_t cached = strtoll(reading->cached ? reading->cached : "", &end, 10);
        reading->tally.count -= *end || cached == INT64_MIN ? 0 : cached;
    }
    fault_point("before-fill");
    return redis_adjust(filler->redis, filler->fill.term, view, &readings, error);
}

/* Fills all of the queue's items that have this view. */
static bool fill_values(struct filler *filler, const struct view *view, const struct list *queue,
                        struct error *error)
{
    struct list items = {0};
    struct arena arena = {0};
    for (size_t i = 0; i < queue->count; i++)
        if (((const struct item *)queue->items[i])->view == view)
            list_append_in(&arena, &items, queue->items[i]);
    if (items.count == 0)
        return true;
    list_sort(&items, item_compare);
    bool ok = (view->kind == VIEW_FLAG ? fill_flags
               : view->owned           ? adjust_numbers
                                       : fill_numbers)(filler, view, &items, &arena, error);
    arena_free(&arena);
    metric_add(METRIC_REFILLS, ok ? (int64_t)items.count : 0);
    return note_outcome(filler, view->index, ok, error);
}

static void load_free(struct load *load)
{
    bookmark_free(&load->bookmark);
    free(load);
}

static bool load_step(struct filler *filler, struct load *load, struct error *error)
{
    struct arena arena = {0};
    struct list members = {0};
    struct bookmark next = {0}; /* The load moves on only once Redis has taken the page. */
    if (load->staging.phase != STAGING_NEW)
        bookmark_copy(&next, &load->bookmark);
    bool ok =
        next.ended || db_read_members(filler->db, &load->item, &next, &arena, &members, error);
    fault_point("before-fill");
    ok = ok && redis_fill_members(filler->redis, &filler->fill, &load->item, &members, !next.ended,
                                  &load->staging, error);
    if (ok)
        bookmark_copy(&load->bookmark, &next);
    bookmark_free(&next);
    metric_add(METRIC_REFILLS, ok && load->staging.phase == STAGING_DONE);
    arena_free(&arena);
    return note_outcome(filler, load->item.view->index, ok, error);
}

static bool is_under_way(const struct filler *filler, const struct item *item)
{
    for (size_t i = 0; i < filler->loads.count; i++) {
        const struct item *other = &((const struct load *)filler->loads.items[i])->item;
        if (other->view == item->view && strcmp(other->subject.text, item->subject.text) == 0)
            return true;
    }
    return false;
}

static bool begin_load(struct filler *filler, const struct item *item, struct error *error)
{
    struct load *load = memory_new(sizeof *load);
    load->item = *item;
    list_append(&filler->loads, load);
    return load_step(filler, load, error);
}

static bool fill_queue(struct filler *filler, const struct model *model, const struct list *queue,
                       bool urgent, struct error *error)
{
    for (size_t i = 0; i < model->views.count; i++) {
        const struct view *view = model->views.items[i];
        if (!view_is_set(view) && !fill_values(filler, view, queue, error))
            return false;
    }
    int64_t deadline_ms = clock_steady_ms() + QUEUE_BUDGET_MS;
    for (size_t i = 0; i < queue->count && clock_steady_ms() < deadline_ms; i++) {
        const struct item *item = queue->items[i];
        if (view_is_set(item->view) && (urgent || filler->large_loads < BACKGROUND_LOADS) &&
            !is_under_way(filler, item)) {
            if (!begin_load(filler, item, error))
                return false;
            const struct load *load = filler->loads.items[filler->loads.count - 1];
            filler->large_loads += load->staging.phase != STAGING_DONE;
        }
    }
    return true;
}

static void drop_finished(struct filler *filler)
{
    size_t kept = 0;
    for (size_t i = 0; i < filler->loads.count; i++) {
        struct load *load = filler->loads.items[i];
        if (load->staging.phase == STAGING_DONE ||
            filler->troubles[load->item.view->index].rests_until_ms > clock_steady_ms())
            load_free(load);
        else
            filler->loads.items[kept++] = load;
    }
    filler->loads.count = filler->large_loads = kept;
}

static bool read_asked(struct filler *filler, struct wanted *wanted, bool *busy,
                       struct error *error)
{
    const struct list *caches = &filler->model->row_caches;
    const struct trouble *troubles = filler->troubles + filler->model->views.count;
    wanted->asked = arena_new(&wanted->arena, caches->count * sizeof *wanted->asked);
    for (size_t i = 0; i < caches->count; i++) {
        if (clock_steady_ms() >= MAX(filler->rows_due_ms, troubles[i].rests_until_ms) &&
            !redis_read_asked(filler->redis, filler->fill.term, caches->items[i], &wanted->arena,
                              &wanted->asked[i], error))
            return false;
        *busy = *busy || wanted->asked[i].count > 0;
    }
    return true;
}

static bool fill_asked(struct filler *filler, const struct wanted *wanted, struct error *error)
{
    int64_t began_ms = clock_steady_ms();
    for (size_t i = 0; i < filler->model->row_caches.count; i++) {
        if (wanted->asked[i].count == 0)
            continue;
        bool ok = row_fills_run(filler, &wanted->asked[i], error);
        if (!note_outcome(filler, filler->model->views.count + i, ok, error))
            return false;
        int64_t now_ms = clock_steady_ms();
        filler->rows_due_ms =
            now_ms + MIN(ROWS_REST_FACTOR * (now_ms - began_ms), ROWS_REST_MAX_MS);
    }
    return true;
}

static bool fill_from_snapshot(struct filler *filler, const struct wanted *wanted,
                               struct error *error)
{
    /* Redis would refuse the fills, so spare MySQL the queries. */
    if (entry_id_compare(filler->fill.snapshot.position, wanted->position) != 0)
        return FAIL(error, ERROR_STALE, "the cache is not at MySQL's checkpoint");
    size_t under_way = filler->loads.count;
    for (size_t queue = 0; queue < QUEUE_COUNT; queue++)
        if (!fill_queue(filler, filler->model, &wanted->items[queue], queue == QUEUE_NOW, error))
            return false;
    for (size_t i = 0; i < under_way; i++)
        if (!load_step(filler, filler->loads.items[i], error))
            return false;
    return fill_asked(filler, wanted, error);
}

static bool fill_wanted(struct filler *filler, const struct wanted *wanted, struct error *error)
{
    if (!wanted->fillable)
        return FAIL(error, ERROR_STALE, "a settle is under way");
    filler->noted = false;
    bool ok = db_begin_snapshot(filler->db, &filler->fill.snapshot, error) &&
              fill_from_snapshot(filler, wanted, error);
    db_rollback(filler->db);
    drop_finished(filler);
    return ok || filler->noted;
}

bool fills_round(struct filler *filler, bool background, bool *busy, struct error *error)
{
    for (size_t i = 0; i < filler->model->views.count; i++)
        filler->resting[i] = filler->troubles[i].rests_until_ms > clock_steady_ms();
    struct wanted wanted = {0};
    *busy = filler->loads.count > 0;
    bool ok = read_asked(filler, &wanted, busy, error) &&
              redis_read_wanted(filler->redis, filler->fill.term, background, filler->resting,
                                &wanted, error);
    for (size_t queue = 0; queue < QUEUE_COUNT; queue++)
        *busy = *busy || wanted.items[queue].count > 0;
    ok = ok && (!*busy || fill_wanted(filler, &wanted, error));
    wanted_free(&wanted);
    return ok;
}

void fills_abandon(struct filler *filler)
{
    for (size_t i = 0; i < filler->loads.count; i++)
        load_free(filler->loads.items[i]);
    list_release(&filler->loads);
    filler->large_loads = 0;
}
