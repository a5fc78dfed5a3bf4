#include "mysql/counters.h"

#include "mysql/pieces.h"
#include "mysql/statements.h"

enum { IDS_PER_UPDATE = 900 };

static int compare_deltas(const void *a, const void *b)
{
    const struct target *left = *(void *const *)a;
    const struct target *right = *(void *const *)b;
    if (left->delta != right->delta)
        return left->delta < right->delta ? -1 : 1;
    return tally_compare(a, b);
}

static bool counter_refused(struct db *db, const struct pieces *pieces, void *item,
                            struct error *error)
{
    (void)db;
    const struct target *target = item;
    for (size_t i = 0; i < target->changes.count; i++) {
        struct change *change = target->changes.items[i];
        if (change_delta(change) * target->delta > 0)
            batch_set_aside(pieces->context, change, target->delta > 0, error->text);
    }
    return true;
}

/* One statement for each distinct delta. */
static bool update(struct db *db, struct batch *batch, const struct relation *relation,
                   const struct list *targets, struct error *error)
{
    for (size_t start = 0, end = 0; start < targets->count; start = end) {
        int64_t delta = ((const struct target *)targets->items[start])->delta;
        while (end < targets->count && ((const struct target *)targets->items[end])->delta == delta)
            end++;
        struct list alike = list_slice(targets, start, end - start);
        struct pieces statement = {relation,
                                   &alike,
                                   IDS_PER_UPDATE,
                                   batch,
                                   .build = sql_move_counters,
                                   .refused = counter_refused};
        if (!db_run_pieces(db, &statement, error))
            return false;
    }
    return true;
}

bool db_move_counters(struct db *db, struct batch *batch, struct part *part, struct error *error)
{
    if (!part->relation->targets.counter.name)
        return true;
    struct list moved = {0};
    for (size_t i = 0; i < part->targets.count; i++) {
        struct target *target = part->targets.items[i];
        target->delta = 0;
        for (size_t j = 0; j < target->changes.count; j++)
            target->delta += change_delta(target->changes.items[j]);
        if (target->delta != 0)
            list_append(&moved, target);
    }
    list_sort(&moved, compare_deltas);

    size_t dead_before = batch->dead_letters.count;
    bool ok = update(db, batch, part->relation, &moved, error);
    list_release(&moved);
    if (ok && batch->dead_letters.count > dead_before)
        return FAIL(error, ERROR_CONFLICT, "a counter in %s refuses to move",
                    part->relation->targets.name);
    return ok;
}
