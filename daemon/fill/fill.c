#include "fill/fill.h"

#include "base/log.h"
#include "base/metrics.h"
#include "fill/queues.h"
#include "leader/checkpoint_row.h"
#include "login/login.h"

#include <stdlib.h>
#include <string.h>

enum { QUEUE_BUDGET_MS = 20, BACKGROUND_LOADS = 8, ROWS_REST_FACTOR = 4, ROWS_REST_MAX_MS = 200 };

/* A view whose table is missing or forbidden rests between tries, and holds up no other. */
struct backoff {
    struct outage outage;
    int64_t rests_until_ms;
};

struct filler filler_new(const struct config *config)
{
    const struct list *views = &config->model.views;
    const struct list *caches = &config->model.row_caches;
    struct filler filler = {&config->model, {redis_new(config), db_new(config, DB_READER)}};
    filler.backoffs = memory_new((views->count + caches->count) * sizeof *filler.backoffs);
    filler.resting = memory_new(views->count * sizeof *filler.resting);
    for (size_t i = 0; i < views->count; i++)
        filler.backoffs[i].outage.job = ((const struct view *)views->items[i])->name;
    for (size_t i = 0; i < caches->count; i++)
        filler.backoffs[views->count + i].outage.job =
            ((const struct row_cache *)caches->items[i])->name;
    return filler;
}

void filler_free(struct filler *filler)
{
    fills_abandon(filler);
    redis_free(filler->fill.redis);
    db_free(filler->fill.db);
    free(filler->backoffs);
    free(filler->resting);
}

/* Returns `ok`. */
static bool note_outcome(struct filler *filler, size_t index, bool ok, const struct error *error)
{
    struct backoff *backoff = &filler->backoffs[index];
    if (ok) {
        outage_over(&backoff->outage);
    } else if (error->kind == ERROR_SERVER || error->kind == ERROR_SCHEMA) {
        backoff->rests_until_ms = clock_steady_ms() + outage_failed(&backoff->outage, error);
        filler->noted = true;
    }
    return ok;
}

/* Fills all of the queue's items that have this view. */
static bool fill_values(struct filler *filler, const struct view *view, const struct list *queue,
                        struct error *error)
{
    struct list items = {0};
    struct arena arena = {0};
    for (size_t i = 0; i < queue->count; i++)
        if (((const struct view_key *)queue->items[i])->view == view)
            list_append_in(&arena, &items, queue->items[i]);
    if (items.count == 0)
        return true;
    list_sort(&items, view_key_compare);
    bool ok = view->kind->fill_keys(&filler->fill, view, &items, &arena, error);
    arena_free(&arena);
    metric_add(METRIC_REFILLS, ok ? (int64_t)items.count : 0);
    return note_outcome(filler, view->index, ok, error);
}

static void load_free(struct load *load)
{
    page_cursor_free(&load->stored);
    free(load);
}

static bool load_step(struct filler *filler, struct load *load, struct error *error)
{
    bool ok = load->key.view->kind->load_page(&filler->fill, load, error);
    metric_add(METRIC_REFILLS, ok && load->phase == LOAD_DONE);
    return note_outcome(filler, load->key.view->index, ok, error);
}

static bool is_under_way(const struct filler *filler, const struct view_key *item)
{
    for (size_t i = 0; i < filler->loads.count; i++) {
        const struct view_key *other = &((const struct load *)filler->loads.items[i])->key;
        if (other->view == item->view && strcmp(other->id.text, item->id.text) == 0)
            return true;
    }
    return false;
}

static bool begin_load(struct filler *filler, const struct view_key *item, struct error *error)
{
    struct load *load = memory_new(sizeof *load);
    load->key = *item;
    list_append(&filler->loads, load);
    return load_step(filler, load, error);
}

static bool fill_queue(struct filler *filler, const struct model *model, const struct list *queue,
                       bool urgent, struct error *error)
{
    for (size_t i = 0; i < model->views.count; i++) {
        const struct view *view = model->views.items[i];
        if (view->kind->fill_keys && !fill_values(filler, view, queue, error))
            return false;
    }
    int64_t deadline_ms = clock_steady_ms() + QUEUE_BUDGET_MS;
    for (size_t i = 0; i < queue->count && clock_steady_ms() < deadline_ms; i++) {
        const struct view_key *item = queue->items[i];
        if (item->view->kind->load_page && (urgent || filler->large_loads < BACKGROUND_LOADS) &&
            !is_under_way(filler, item)) {
            if (!begin_load(filler, item, error))
                return false;
            const struct load *load = filler->loads.items[filler->loads.count - 1];
            filler->large_loads += load->phase != LOAD_DONE;
        }
    }
    return true;
}

static void drop_finished(struct filler *filler)
{
    size_t kept = 0;
    for (size_t i = 0; i < filler->loads.count; i++) {
        struct load *load = filler->loads.items[i];
        if (load->phase == LOAD_DONE ||
            filler->backoffs[load->key.view->index].rests_until_ms > clock_steady_ms())
            load_free(load);
        else
            filler->loads.items[kept++] = load;
    }
    filler->loads.count = filler->large_loads = kept;
}

static bool read_asked(struct filler *filler, struct queued_keys *wanted, bool *busy,
                       struct error *error)
{
    const struct list *caches = &filler->model->row_caches;
    const struct backoff *backoffs = filler->backoffs + filler->model->views.count;
    wanted->asked = arena_new(&wanted->arena, caches->count * sizeof *wanted->asked);
    for (size_t i = 0; i < caches->count; i++) {
        if (clock_steady_ms() >= MAX(filler->rows_due_ms, backoffs[i].rests_until_ms) &&
            !redis_read_asked(filler->fill.redis, filler->fill.term, caches->items[i],
                              &wanted->arena, &wanted->asked[i], error))
            return false;
        *busy = *busy || wanted->asked[i].count > 0;
    }
    return true;
}

static bool fill_asked(struct filler *filler, const struct queued_keys *wanted, struct error *error)
{
    int64_t began_ms = clock_steady_ms();
    for (size_t i = 0; i < filler->model->row_caches.count; i++) {
        if (wanted->asked[i].count == 0)
            continue;
        bool ok = row_cache_fill(&filler->fill, &wanted->asked[i], error);
        if (!note_outcome(filler, filler->model->views.count + i, ok, error))
            return false;
        int64_t now_ms = clock_steady_ms();
        filler->rows_due_ms =
            now_ms + MIN(ROWS_REST_FACTOR * (now_ms - began_ms), ROWS_REST_MAX_MS);
    }
    return true;
}

static bool fill_from_snapshot(struct filler *filler, const struct queued_keys *wanted,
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

static bool fill_wanted(struct filler *filler, const struct queued_keys *wanted,
                        struct error *error)
{
    if (!wanted->fillable)
        return FAIL(error, ERROR_STALE, "a settle is under way");
    filler->noted = false;
    bool ok = db_begin_snapshot(filler->fill.db, &filler->fill.snapshot, error) &&
              fill_from_snapshot(filler, wanted, error);
    db_rollback(filler->fill.db);
    drop_finished(filler);
    return ok || filler->noted;
}

bool fills_round(struct filler *filler, bool background, bool *busy, struct error *error)
{
    for (size_t i = 0; i < filler->model->views.count; i++)
        filler->resting[i] = filler->backoffs[i].rests_until_ms > clock_steady_ms();
    struct queued_keys wanted = {0};
    *busy = filler->loads.count > 0;
    bool ok = read_asked(filler, &wanted, busy, error) &&
              redis_read_queued_keys(filler->fill.redis, filler->fill.term, background,
                                     filler->resting, &wanted, error);
    for (size_t queue = 0; queue < QUEUE_COUNT; queue++)
        *busy = *busy || wanted.items[queue].count > 0;
    ok = ok && (!*busy || fill_wanted(filler, &wanted, error));
    queued_keys_free(&wanted);
    return ok;
}

void fills_abandon(struct filler *filler)
{
    for (size_t i = 0; i < filler->loads.count; i++)
        load_free(filler->loads.items[i]);
    list_release(&filler->loads);
    filler->large_loads = 0;
}
