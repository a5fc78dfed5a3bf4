#include "jobs/numbers.h"

#include "mysql/read.h"
#include "mysql/rows.h"
#include "redis/stream.h"

enum { UNSTORED_MAX = 20000 };

bool numbers_read_stored(struct db *db, const struct view *view, const struct list *tallies,
                         struct arena *arena, struct error *error)
{
    if (view->kind == VIEW_RECEIVED)
        return db_read_received(db, tallies, error);
    if (view->kind == VIEW_COUNT)
        return db_read_counts(db, view->relation, tallies, arena, error);
    return db_count_members(db, view->relation, view->kind, tallies, error);
}

static bool read_unstored(struct redis *redis, struct batch *batch, struct entry_id last,
                          struct error *error)
{
    bool more = true;
    while (more && !batch->closed && batch->entry_count < UNSTORED_MAX) {
        if (!redis_read_page(redis, batch, last, UNSTORED_MAX, &more, error)) {
            /* A trim has overtaken the snapshot. If it was a loss, the leader finds out. */
            error->kind = error->kind == ERROR_DEPOSED ? ERROR_STALE : error->kind;
            return false;
        }
    }
    batch_merge(batch);
    return (!more && batch->order_count == 0) ||
           FAIL(error, ERROR_STALE, "the backlog is too long");
}

static bool add_part(struct db *db, struct batch *batch, struct part *part, const struct view *view,
                     const struct list *tallies, struct error *error)
{
    bool by_author = view->kind == VIEW_RECEIVED;
    if (by_author ? !part->relation->targets.author.name : part->relation != view->relation)
        return true;
    if (!db_look_at_rows(db, batch, part, error))
        return false;
    for (size_t i = 0; i < part->targets.count; i++) {
        const struct target *target = part->targets.items[i];
        struct tally key = {.id = by_author ? target->tally.author : target->tally.id};
        struct tally *tally = key.id ? list_find(tallies, &key, tally_compare) : NULL;
        for (size_t j = 0; tally && j < target->changes.count; j++)
            tally->count += change_delta(target->changes.items[j]);
    }
    return true;
}

bool numbers_read(struct redis *redis, struct db *db, struct entry_id position,
                  const struct view *view, const struct list *readings, struct arena *arena,
                  struct error *error)
{
    struct entry_id last;
    if (!redis_inspect_numbers(redis, view, readings, arena, &last, error) ||
        !numbers_read_stored(db, view, readings, arena, error))
        return false;
    if (!view->owned || view_is_set(view))
        return true;
    const struct model *model = redis_model(redis);
    struct batch *batch = batch_new(model, position);
    bool ok = read_unstored(redis, batch, last, error);
    for (size_t i = 0; ok && i < model->relations.count; i++)
        ok = add_part(db, batch, &batch->parts[i], view, readings, error);
    batch_free(batch);
    return ok;
}
