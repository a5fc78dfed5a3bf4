/* In a backlog, many of a batch's targets are also in the batch before it. That one has just
 * moved their counters, so they need not be read again. No I/O.
 *
 * If someone changes such a counter or deletes its row between the two transactions, the update
 * shows that, and the batch is tried again with every target read: see counters.c. The update would
 * not show that a row is no longer live, or has another author. So a relation that stores or acts
 * on either is always read. For the likes received in the cache, a target is skipped only once. */
#include "flush/commit.h"

static void copy_totals(const struct list *targets, const struct list *stored, struct arena *arena)
{
    for (size_t i = 0, j = 0; i < targets->count && j < stored->count;) {
        struct target *target = targets->items[i];
        const struct target *known = stored->items[j];
        int order = id_compare(target->total.id, known->total.id);
        i += order <= 0;
        j += order >= 0;
        if (order != 0 || known->is_known || !known->total.has_row || known->count_change == 0)
            continue;
        const char *author = known->total.author;
        target->total.exists = target->total.has_row = target->is_known = true;
        target->total.count = known->total.count;
        target->total.author = author ? arena_string(arena, author) : NULL;
    }
}

void batch_take_known_targets(struct batch *batch, const struct batch *stored)
{
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        const struct relation *relation = batch->relations[i].relation;
        const struct target_table *table = &relation->targets;
        bool stores_author = table->author.name && (relation->authors || relation->feed);
        if (table->counter.name && !table->live.column.name && !stores_author)
            copy_totals(&batch->relations[i].targets, &stored->relations[i].targets, &batch->arena);
    }
}

void batch_forget_known_targets(struct batch *batch)
{
    for (size_t i = 0; i < batch->model->relations.count; i++)
        for (size_t j = 0; j < batch->relations[i].targets.count; j++)
            ((struct target *)batch->relations[i].targets.items[j])->is_known = false;
}
