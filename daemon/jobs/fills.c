#include "jobs/fills.h"

#include "base/clock.h"
#include "base/fault.h"
#include "mysql/checkpoint.h"
#include "mysql/read.h"

#include <stdlib.h>
#include <string.h>

enum { QUEUE_BUDGET_MS = 20, BACKGROUND_LOADS = 8 };

struct load {
    struct item item;
    struct bookmark bookmark;
    struct staging staging;
};

static bool fill_flags(struct filler *filler, const struct view *view, const struct list *items,
                       struct arena *arena, struct list *pairs, struct error *error)
{
    for (size_t i = 0; i < items->count; i++) {
        const struct item *item = items->items[i];
        struct pair *pair = arena_new(arena, sizeof *pair);
        *pair = (struct pair){.id = item->subject.text, .user = item->user.text};
        list_append(pairs, pair);
    }
    list_sort(pairs, pair_compare);
    if (!db_read_pairs(filler->db, view->relation, pairs, error))
        return false;
    fault_point("before-fill");
    return redis_fill_flags(filler->redis, &filler->fill, view, pairs, error);
}

static bool fill_tallies(struct filler *filler, const struct view *view, const struct list *items,
                         struct arena *arena, struct list *tallies, struct error *error)
{
    for (size_t i = 0; i < items->count; i++) {
        struct tally *tally = arena_new(arena, sizeof *tally);
        tally->id = ((const struct item *)items->items[i])->subject.text;
        list_append(tallies, tally);
    }
    list_sort(tallies, tally_compare);
    if (view->kind == VIEW_RECEIVED
            ? !db_read_received(filler->db, tallies, error)
            : !db_read_counts(filler->db, view->relation, tallies, arena, error))
        return false;
    fault_point("before-fill");
    return redis_fill_tallies(filler->redis, &filler->fill, view, tallies, error);
}

/* Fills all of the queue's items that have this view. */
static bool fill_values(struct filler *filler, const struct view *view, const struct list *queue,
                        struct error *error)
{
    struct list items = {0};
    struct list facts = {0};
    struct arena arena = {0};
    for (size_t i = 0; i < queue->count; i++)
        if (((const struct item *)queue->items[i])->view == view)
            list_append(&items, queue->items[i]);
    bool ok = items.count == 0 || (view->kind == VIEW_FLAG ? fill_flags : fill_tallies)(
                                      filler, view, &items, &arena, &facts, error);
    list_release(&items);
    list_release(&facts);
    arena_free(&arena);
    return ok;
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
    list_release(&members);
    arena_free(&arena);
    return ok;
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
        if (load->staging.phase == STAGING_DONE)
            load_free(load);
        else
            filler->loads.items[kept++] = load;
    }
    filler->loads.count = filler->large_loads = kept;
}

static bool fill_from_snapshot(struct filler *filler, const struct wanted *wanted,
                               struct error *error)
{
    /* Redis would refuse the fills, so spare MySQL the queries. */
    if (entry_id_compare(filler->fill.snapshot.position, wanted->settled) != 0)
        return FAIL(error, ERROR_STALE, "the cache is not at MySQL's checkpoint");
    size_t under_way = filler->loads.count;
    for (size_t queue = 0; queue < QUEUE_COUNT; queue++)
        if (!fill_queue(filler, filler->model, &wanted->items[queue], queue == QUEUE_NOW, error))
            return false;
    for (size_t i = 0; i < under_way; i++)
        if (!load_step(filler, filler->loads.items[i], error))
            return false;
    return true;
}

bool fills_round(struct filler *filler, const struct wanted *wanted, struct error *error)
{
    if (!wanted->steady)
        return FAIL(error, ERROR_STALE, "a settle is under way");
    bool ok = db_begin_snapshot(filler->db, &filler->fill.snapshot, error) &&
              fill_from_snapshot(filler, wanted, error);
    db_rollback(filler->db);
    drop_finished(filler);
    return ok;
}

void fills_abandon(struct filler *filler)
{
    for (size_t i = 0; i < filler->loads.count; i++)
        load_free(filler->loads.items[i]);
    list_release(&filler->loads);
    filler->large_loads = 0;
}
