/* The steps of a commit that write counters.
 *
 * A trigger may keep a counter already, and a user who may not create triggers cannot see it. So
 * each counter is read before and after. If one did not move by exactly its rows, the batch is
 * tried again "carefully": with its targets locked from the start, adding only what is still
 * missing. */
#include "flush/commit.h"
#include "mysql/sql.h"
#include "tables/clauses.h"
#include "tables/read.h"

enum { IDS_PER_UPDATE = 900 };

static int compare_deltas(const void *a, const void *b)
{
    const struct target *left = *(void *const *)a;
    const struct target *right = *(void *const *)b;
    if (left->delta != right->delta)
        return left->delta < right->delta ? -1 : 1;
    return total_compare(a, b);
}

static bool counter_refused(struct db *db, const struct chunks *chunks, void *item,
                            struct error *error)
{
    (void)db;
    const struct target *target = item;
    for (size_t i = 0; i < target->changes.count; i++) {
        struct change *change = target->changes.items[i];
        if (change_delta(change) * target->delta > 0)
            batch_reject_change(chunks->context, change, target->delta > 0, error->text);
    }
    return true;
}

/* The targets all have the same delta. */
static void sql_move_counters(struct text *sql, const struct relation *relation,
                              const struct list *targets)
{
    const struct target_table *table = &relation->targets;
    const char *counter = table->counter.name;
    int64_t delta = ((const struct target *)targets->items[0])->delta;
    /* Someone else may have left it NULL or too low. An unsigned one fails below 0, even briefly.
     * One that is full stays so, where an error would cost the like. */
    sql_add(sql, "UPDATE %n SET %n = LEAST(GREATEST(COALESCE(%n, 0), %d), %d) + %d", table->name,
            counter, counter, MAX(-delta, 0), table->counter_max - MAX(delta, 0), delta);
    for (size_t i = 0; i < table->info.columns.count; i++) {
        const struct column_info *column = table->info.columns.items[i];
        if (column->stamped) /* A like is not an edit. */
            sql_add(sql, ", %n = %n", column->name, column->name);
    }
    sql_add(sql, " WHERE ");
    sql_add_ids(sql, &table->id, targets);
}

/* One statement for each distinct delta. Sorts the list by those. */
static bool update(struct db *db, struct batch *batch, const struct relation *relation,
                   struct list *targets, struct error *error)
{
    size_t dead_before = batch->dead_letters.count;
    list_sort(targets, compare_deltas);
    for (size_t start = 0, end = 0; start < targets->count; start = end) {
        int64_t delta = ((const struct target *)targets->items[start])->delta;
        while (end < targets->count && ((const struct target *)targets->items[end])->delta == delta)
            end++;
        struct list alike = list_slice(targets, start, end - start);
        struct chunks statement = {relation,
                                   &alike,
                                   IDS_PER_UPDATE,
                                   batch,
                                   .build = sql_move_counters,
                                   .refused = counter_refused};
        if (!db_run_chunks(db, &statement, error))
            return false;
    }
    return batch->dead_letters.count == dead_before ||
           FAIL(error, ERROR_CONFLICT, "a counter in %s refuses to move", relation->targets.name);
}

/* From the counter as it was before the batch. */
static void aim(struct target *target, int64_t max)
{
    int64_t delta = 0;
    for (size_t i = 0; i < target->changes.count; i++)
        delta += change_delta(target->changes.items[i]);
    target->delta = MAX(MIN(delta, max), -max);
    int64_t room = max - MAX(target->delta, 0);
    target->goal = MAX(MIN(target->total.count, room) + target->delta, 0);
    target->count_change = target->goal - target->total.count;
}

static bool aim_again(struct db *db, struct batch *batch, struct relation_batch *part,
                      struct error *error)
{
    if (!db_lock_targets(db, part->relation, &part->targets, &batch->arena, error))
        return false;
    for (size_t i = 0; i < part->targets.count; i++) {
        struct target *target = part->targets.items[i];
        db->met_trigger = db->met_trigger || (target->delta && target->total.count == target->goal);
        target->delta = target->goal - target->total.count;
    }
    return true;
}

static bool check_goals(struct batch *batch, const struct relation_batch *part, struct error *error)
{
    for (size_t i = 0; !batch->lock_targets && i < part->targets.count; i++) {
        const struct target *target = part->targets.items[i];
        if (target->total.exists && target->total.count != target->goal) {
            batch->lock_targets = true;
            return FAIL(error, ERROR_CONFLICT, "something else moves the counters in %s",
                        part->relation->targets.name);
        }
    }
    return true;
}

static bool move(struct db *db, struct batch *batch, struct relation_batch *part,
                 struct error *error)
{
    for (size_t i = 0; i < part->targets.count; i++)
        aim(part->targets.items[i], part->relation->targets.counter_max);
    if (batch->lock_targets && !aim_again(db, batch, part, error))
        return false;
    struct list moved = {0};
    for (size_t i = 0; i < part->targets.count; i++)
        if (((const struct target *)part->targets.items[i])->delta != 0)
            list_append(&moved, part->targets.items[i]);
    bool ok = update(db, batch, part->relation, &moved, error);
    list_release(&moved);
    return ok;
}

static void count_gains(struct relation_batch *part)
{
    for (size_t i = 0; i < part->targets.count; i++) {
        struct target *target = part->targets.items[i];
        target->count_change = 0;
        for (size_t j = 0; j < target->changes.count; j++)
            target->count_change +=
                change_inserts(target->changes.items[j]) - change_deletes(target->changes.items[j]);
    }
}

bool db_move_counters(struct db *db, struct batch *batch, struct relation_batch *part,
                      struct error *error)
{
    const struct relation *relation = part->relation;
    if (relation->targets.counter.name)
        return move(db, batch, part, error) &&
               db_read_targets(db, relation, &part->targets, &batch->arena, error) &&
               check_goals(batch, part, error);
    count_gains(part);
    return !relation->views[VIEW_COUNT].name ||
           db_count_members(db, relation, VIEW_BY_TARGET, &part->targets, error);
}

static bool recount(struct db *db, struct batch *batch, const struct relation *relation,
                    struct list *targets, struct error *error)
{
    if (!db_lock_targets(db, relation, targets, &batch->arena, error))
        return false;
    for (size_t i = 0; i < targets->count; i++) {
        struct target *target = targets->items[i];
        target->delta = -target->total.count;
        target->goal = target->least == LEAST_COUNTER ? target->total.count : target->least;
    }
    if (!db_count_members(db, relation, VIEW_BY_TARGET, targets, error))
        return false;
    for (size_t i = 0; i < targets->count; i++) {
        struct target *target = targets->items[i];
        target->goal = MIN(MAX(target->goal, target->total.count), relation->targets.counter_max);
        target->delta += target->goal;
    }
    return update(db, batch, relation, targets, error); /* A delta of 0 mends a negative one. */
}

bool db_recount(struct db *db, struct batch *batch, struct relation_batch *part,
                struct error *error)
{
    struct list marked = {0};
    for (size_t i = 0; part->relation->targets.counter.name && i < part->targets.count; i++)
        if (((const struct target *)part->targets.items[i])->recount)
            list_append(&marked, part->targets.items[i]);
    bool ok = recount(db, batch, part->relation, &marked, error);
    list_release(&marked);
    return ok;
}
