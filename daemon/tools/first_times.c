#include "tools/first_times.h"

#include "jobs/retained.h"
#include "mysql/read.h"
#include "redis/adoption.h"

struct restoration {
    struct tool *tool;
    struct list views; /* the zsets of held relations that store a time */
};

/* Lists the pairs whose row has the time of an add that followed no undo. */
static bool find_repeats(struct db *db, const struct part *part, struct arena *arena,
                         struct list *repeats, struct error *error)
{
    struct list adds = {0};
    for (size_t i = 0; i < part->changes.count; i++) {
        struct change *change = part->changes.items[i];
        if (change->add && !change->add->imported && !change->clears)
            list_append_in(arena, &adds, change);
    }
    if (!db_read_pairs(db, part->relation, &adds, error))
        return false;
    for (size_t i = 0; i < adds.count; i++) {
        struct change *change = adds.items[i];
        if (change->pair.holds && change->pair.since_ms == change->add->at_ms)
            list_append_in(arena, repeats, change);
    }
    return true;
}

static bool retime(struct tool *tool, const struct view *view, const struct list *pairs,
                   struct error *error)
{
    bool ok = false;
    do
        ok = tool_wait_for_room(tool, error) && redis_retime_pairs(tool->redis, view, pairs, error);
    while (!ok && error->kind == ERROR_STALE);
    return ok;
}

static bool take_batch(void *context, struct batch *batch, struct error *error)
{
    const struct restoration *restoration = context;
    batch_merge(batch);
    for (size_t i = 0; i < restoration->views.count; i++) {
        const struct view *view = restoration->views.items[i];
        struct list repeats = {0};
        if (!find_repeats(restoration->tool->db, &batch->parts[view->relation->index],
                          &batch->arena, &repeats, error) ||
            (repeats.count > 0 && !retime(restoration->tool, view, &repeats, error)))
            return false;
    }
    return true;
}

bool first_times_restore(struct tool *tool, const bool *adopted, struct error *error)
{
    struct restoration restoration = {tool};
    for (size_t i = 0; i < tool->model->views.count; i++) {
        struct view *view = tool->model->views.items[i];
        if (view->sorted && view->relation->pairs.time.name &&
            relation_is_held(view->relation, adopted))
            list_append(&restoration.views, view);
    }
    struct entry_id position = {0};
    bool ok = restoration.views.count == 0 ||
              retained_read(tool->redis, &position, take_batch, &restoration, error);
    list_release(&restoration.views);
    return ok;
}
