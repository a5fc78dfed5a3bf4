/* The steps of a commit that update the counter columns, such as a post's like_count.
 *
 * A trigger may maintain a counter already, and a MySQL user who may not create triggers cannot see
 * it. So each counter is read before the rows are written, which gives its goal. In a large batch,
 * many counters have the same value and the same goal. One statement sets those, on condition that
 * they still have that value. The other counters are moved by their deltas, and read again.
 *
 * If something else has changed a counter, the batch is tried again with `lock_targets`: its
 * targets are locked from the start, and only what is still missing is added.
 *
 * The cache needs no counter on a user, and a large batch has about one for each event. So those
 * are moved without being read, for as long as no trigger is seen to write anything. */
#include "flush/commit.h"
#include "mysql/errors.h"
#include "mysql/sql.h"
#include "tables/clauses.h"
#include "tables/user_counters.h"

enum {
    IDS_PER_UPDATE = 900,
    EQUAL_COUNTERS_MIN = 20, /* For fewer, a statement of their own costs more than it saves. */
    UNREAD_USERS_MIN = 200,  /* Fewer are read in less time than it takes to look for triggers. */
};

/* Its bits keep equal deltas together, which is all that the order is for. */
static uint64_t delta_of(const void *target)
{
    return (uint64_t)((const struct target *)target)->delta;
}

/* Turns the events that would have moved the counter into dead letters. */
static bool counter_refused(struct db *db, const struct chunks *chunks, void *refused,
                            struct error *error)
{
    const struct target *target = refused;
    for (size_t i = 0; i < target->changes.count; i++) {
        struct change *change = target->changes.items[i];
        if (change_delta(change) * target->delta > 0 &&
            !db_reject_change(db, chunks->context, change, target->delta > 0, error))
            return false;
    }
    return true;
}

/* Stops ON UPDATE CURRENT_TIMESTAMP: a like is not an edit. */
static void keep_update_times(struct text *sql, const struct target_table *table)
{
    for (size_t i = 0; i < table->info.columns.count; i++) {
        const struct column_info *column = table->info.columns.items[i];
        if (column->stamped)
            sql_add(sql, ", %n = %n", column->name, column->name);
    }
}

/* The targets all have the same count and goal. A NULL or negative counter was read as 0. */
static void sql_set_counters(struct text *sql, const struct relation *relation,
                             const struct list *targets)
{
    const struct target_table *table = &relation->targets;
    const struct target *first = targets->items[0];
    sql_add(sql, "UPDATE %n SET %n = %d", table->name, table->counter.name, first->goal);
    keep_update_times(sql, table);
    sql_add(sql, " WHERE GREATEST(COALESCE(%n, 0), 0) = %d AND ", table->counter.name,
            first->total.count);
    sql_add_ids(sql, &table->id, targets);
}

/* The targets all have the same delta. */
void sql_move_counters(struct text *sql, const struct relation *relation,
                       const struct list *targets)
{
    const struct target_table *table = &relation->targets;
    const char *counter = table->counter.name;
    int64_t delta = ((const struct target *)targets->items[0])->delta;
    /* Someone else may have left the counter NULL or too low, and unsigned arithmetic fails even
     * on an intermediate result below 0. A counter at its maximum stays there, because an error
     * would lose the like. */
    sql_add(sql, "UPDATE %n SET %n = LEAST(GREATEST(COALESCE(%n, 0), %d), %d) + %d", table->name,
            counter, counter, MAX(-delta, 0), table->counter_max - MAX(delta, 0), delta);
    keep_update_times(sql, table);
    sql_add(sql, " WHERE ");
    sql_add_ids(sql, &table->id, targets);
}

/* Not ON DUPLICATE KEY UPDATE, for which MariaDB wants the grant to update the id too. */
void sql_create_counters(struct text *sql, const struct relation *relation,
                         const struct list *targets)
{
    const struct target_table *table = &relation->targets;
    sql_add(sql, "INSERT INTO %n (%n", table->name, table->id.name);
    for (size_t i = 0; i < table->zeroed.count; i++)
        sql_add(sql, ", %n", ((const struct column *)table->zeroed.items[i])->name);
    for (size_t i = 0; i < targets->count; i++) {
        sql_add(sql, i > 0 ? "),(%v" : ") VALUES (%v", &table->id,
                ((const struct total *)targets->items[i])->id);
        for (size_t j = 0; j < table->zeroed.count; j++)
            sql_add(sql, ",0");
    }
    sql_add(sql, ")");
}

/* After a duplicate key, the application has just inserted the row. A foreign key may show that
 * there is no such target, which makes its adds dead letters. A user with no row is no error. */
static bool creation_refused(struct db *db, const struct chunks *chunks, void *target,
                             struct error *error)
{
    return db->code == DB_DUPLICATE_KEY || relation_is_user_counter(chunks->relation) ||
           counter_refused(db, chunks, target, error);
}

/* Returns the targets that need a new row. The caller releases the list. */
static struct list list_missing_rows(const struct list *targets)
{
    struct list missing = {0};
    for (size_t i = 0; i < targets->count; i++) {
        struct target *target = targets->items[i];
        if (!target->total.has_row && target->delta > 0)
            list_append(&missing, target);
    }
    return missing;
}

/* Looks for the rows again, since another counter in the same table may have created them. */
static bool create_rows(struct db *db, struct batch *batch, const struct relation *relation,
                        const struct list *targets, struct error *error)
{
    struct list doubtful = list_missing_rows(targets);
    bool ok = db_read_targets(db, relation, &doubtful, &batch->arena, error);
    struct list missing = list_missing_rows(&doubtful);
    struct chunks statement = {relation,
                               &missing,
                               IDS_PER_UPDATE,
                               batch,
                               .build = sql_create_counters,
                               .refused = creation_refused};
    ok = ok && db_run_chunks(db, &statement, error);
    list_release(&doubtful);
    list_release(&missing);
    return ok;
}

static bool fail_refused(const struct relation *relation, struct error *error)
{
    return FAIL(error, ERROR_CONFLICT, "MySQL refuses to update a counter in %s",
                relation->targets.name);
}

/* Runs one UPDATE for each distinct delta. Takes a list sorted by id, and sorts it by delta. */
static bool update_counters(struct db *db, struct batch *batch, const struct relation *relation,
                            struct list *targets, struct error *error)
{
    size_t dead_before = batch->dead_letters.count;
    if (relation->targets.create && !create_rows(db, batch, relation, targets, error))
        return false;
    list_sort_by_number(targets, delta_of);
    for (size_t start = 0, end = 0; start < targets->count; start = end) {
        int64_t delta = ((const struct target *)targets->items[start])->delta;
        while (end < targets->count && ((const struct target *)targets->items[end])->delta == delta)
            end++;
        struct list same_delta = list_slice(targets, start, end - start);
        struct chunks statement = {relation,
                                   &same_delta,
                                   IDS_PER_UPDATE,
                                   batch,
                                   .build = sql_move_counters,
                                   .refused = counter_refused};
        if (!db_run_chunks(db, &statement, error))
            return false;
    }
    return batch->dead_letters.count == dead_before || fail_refused(relation, error);
}

static int64_t sum_deltas(const struct target *target)
{
    int64_t delta = 0;
    for (const struct target *spelling = target; spelling; spelling = spelling->next_spelling)
        for (size_t i = 0; i < spelling->changes.count; i++)
            delta += change_delta(spelling->changes.items[i]);
    return delta;
}

/* Sets the target's delta and goal, from the counter as it was before the batch. */
static void set_goal(struct target *target, int64_t max)
{
    int64_t delta = target->is_second_spelling ? 0 : sum_deltas(target);
    target->delta = MAX(MIN(delta, max), -max);
    int64_t room = max - MAX(target->delta, 0);
    target->goal = MAX(MIN(target->total.count, room) + target->delta, 0);
    target->count_change = target->goal - target->total.count;
}

/* Reads the counters again, and reduces each delta by what a trigger has added since. */
static bool subtract_trigger_changes(struct db *db, struct batch *batch,
                                     struct relation_batch *relation_batch, struct error *error)
{
    if (!db_lock_targets(db, relation_batch->relation, &relation_batch->targets, &batch->arena,
                         error))
        return false;
    for (size_t i = 0; i < relation_batch->targets.count; i++) {
        struct target *target = relation_batch->targets.items[i];
        if (target->delta && target->total.count == target->goal)
            batch->hints.met_trigger = true;
        target->delta = target->is_second_spelling ? 0 : target->goal - target->total.count;
    }
    return true;
}

static bool retry_with_locks(struct batch *batch, const struct relation *relation,
                             struct error *error)
{
    batch->lock_targets = true;
    return FAIL(error, ERROR_CONFLICT, "something else changes the counters in %s",
                relation->targets.name);
}

static bool check_all_set(struct db *db, const struct chunks *chunks, const struct list *chunk,
                          struct error *error)
{
    for (size_t i = 0; i < chunk->count; i++) {
        struct target *target = chunk->items[i];
        target->total.count = target->goal;
    }
    return db->affected == chunk->count ||
           retry_with_locks(chunks->context, chunks->relation, error);
}

static uint64_t count_of(const void *target)
{
    return (uint64_t)((const struct target *)target)->total.count;
}

static uint64_t goal_of(const void *target)
{
    return (uint64_t)((const struct target *)target)->goal;
}

/* Returns the targets from `start` on that have the same count and the same goal. */
static struct list equal_counters_at(const struct list *sorted, size_t start)
{
    const void *first = sorted->items[start];
    size_t end = start + 1;
    while (end < sorted->count && count_of(sorted->items[end]) == count_of(first) &&
           goal_of(sorted->items[end]) == goal_of(first))
        end++;
    return list_slice(sorted, start, end - start);
}

/* Sets each large group of equal counters. Their `total.count` is then their goal. */
static bool set_equal_counters(struct db *db, struct batch *batch, const struct relation *relation,
                               const struct list *targets, struct error *error)
{
    /* MySQL counts only the rows that it changes, so no others can be checked as they are set. */
    struct list changing = {0};
    for (size_t i = 0; i < targets->count; i++) {
        struct target *target = targets->items[i];
        if (target->total.has_row && target->count_change != 0)
            list_append(&changing, target);
    }
    list_sort_by_number(&changing, goal_of);
    list_sort_by_number(&changing, count_of);
    size_t dead_before = batch->dead_letters.count;
    bool ok = true;
    for (size_t start = 0; ok && start < changing.count;) {
        struct list equal = equal_counters_at(&changing, start);
        struct chunks statement = {relation,
                                   &equal,
                                   IDS_PER_UPDATE,
                                   batch,
                                   .build = sql_set_counters,
                                   .done = check_all_set,
                                   .refused = counter_refused};
        ok = equal.count < EQUAL_COUNTERS_MIN || db_run_chunks(db, &statement, error);
        start += equal.count;
    }
    list_release(&changing);
    return ok && (batch->dead_letters.count == dead_before || fail_refused(relation, error));
}

static bool move_counters(struct db *db, struct batch *batch, const struct relation *relation,
                          const struct list *targets, struct error *error)
{
    struct list moved = {0};
    for (size_t i = 0; i < targets->count; i++)
        if (((const struct target *)targets->items[i])->delta != 0)
            list_append(&moved, targets->items[i]);
    bool ok = update_counters(db, batch, relation, &moved, error);
    list_release(&moved);
    return ok;
}

static bool move_and_read_counters(struct db *db, struct batch *batch,
                                   const struct relation *relation, const struct list *targets,
                                   struct error *error)
{
    bool ok = move_counters(db, batch, relation, targets, error) &&
              db_read_targets(db, relation, targets, &batch->arena, error);
    for (size_t i = 0; ok && !batch->lock_targets && i < targets->count; i++) {
        const struct target *target = targets->items[i];
        bool is_gone = target->is_known && !target->total.has_row;
        if (is_gone || (target->total.has_row && !target->is_second_spelling &&
                        target->total.count != target->goal))
            return retry_with_locks(batch, relation, error);
    }
    return ok;
}

/* For a relation with no counter column. */
static bool count_rows(struct db *db, const struct relation *relation, const struct list *targets,
                       struct error *error)
{
    for (size_t i = 0; i < targets->count; i++) {
        struct target *target = targets->items[i];
        target->count_change = 0;
        for (size_t j = 0; j < target->changes.count; j++)
            target->count_change +=
                change_inserts(target->changes.items[j]) - change_deletes(target->changes.items[j]);
    }
    return !relation->views[VIEW_COUNT].name ||
           db_count_members(db, relation, VIEW_BY_TARGET, targets, error);
}

bool db_move_counters(struct db *db, struct batch *batch, struct relation_batch *relation_batch,
                      struct error *error)
{
    const struct relation *relation = relation_batch->relation;
    struct list *targets = &relation_batch->targets;
    if (!relation->targets.counter.name)
        return count_rows(db, relation, targets, error);
    for (size_t i = 0; i < targets->count; i++)
        set_goal(targets->items[i], relation->targets.counter_max);
    if (batch->lock_targets)
        return subtract_trigger_changes(db, batch, relation_batch, error) &&
               move_and_read_counters(db, batch, relation, targets, error);
    if (!set_equal_counters(db, batch, relation, targets, error))
        return false;
    struct list others = {0};
    for (size_t i = 0; i < targets->count; i++) {
        struct target *target = targets->items[i];
        if (target->count_change == 0 || target->total.count != target->goal)
            list_append(&others, target);
    }
    bool ok = move_and_read_counters(db, batch, relation, &others, error);
    list_release(&others);
    return ok;
}

bool db_look_at_users(struct db *db, struct batch *batch, struct error *error)
{
    batch_group_by_user(batch);
    size_t count = 0;
    for (size_t i = 0; i < batch->model->user_counters.count; i++)
        count += batch->user_counters[i].targets.count;
    batch->users_unread =
        count >= UNREAD_USERS_MIN && !batch->lock_targets && !batch->hints.met_trigger_write;
    if (batch->users_unread)
        return db_count_trigger_writes(db, &batch->trigger_writes, error);
    for (size_t i = 0; i < batch->model->user_counters.count; i++) {
        const struct relation_batch *users = &batch->user_counters[i];
        if (!(batch->lock_targets ? db_lock_targets : db_read_targets)(
                db, users->relation, &users->targets, &batch->arena, error))
            return false;
    }
    return true;
}

static bool move_unread_counters(struct db *db, struct batch *batch, struct relation_batch *users,
                                 struct error *error)
{
    for (size_t i = 0; i < users->targets.count; i++)
        set_goal(users->targets.items[i], users->relation->targets.counter_max);
    return move_counters(db, batch, users->relation, &users->targets, error);
}

static bool check_no_trigger_wrote(struct db *db, struct batch *batch, struct error *error)
{
    int64_t trigger_writes = 0;
    if (!db_count_trigger_writes(db, &trigger_writes, error))
        return false;
    batch->hints.met_trigger_write = trigger_writes != batch->trigger_writes;
    return !batch->hints.met_trigger_write ||
           FAIL(error, ERROR_CONFLICT, "a trigger may have changed the counters on users");
}

bool db_move_user_counters(struct db *db, struct batch *batch, struct error *error)
{
    for (size_t i = 0; i < batch->model->user_counters.count; i++)
        if (!(batch->users_unread ? move_unread_counters
                                  : db_move_counters)(db, batch, &batch->user_counters[i], error))
            return false;
    return !batch->users_unread || check_no_trigger_wrote(db, batch, error);
}

bool db_recount(struct db *db, struct batch *batch, struct relation_batch *relation_batch,
                struct error *error)
{
    const struct relation *relation = relation_batch->relation;
    struct list marked = {0};
    for (size_t i = 0; relation->targets.counter.name && i < relation_batch->targets.count; i++)
        if (((const struct target *)relation_batch->targets.items[i])->recount)
            list_append(&marked, relation_batch->targets.items[i]);
    bool ok = db_lock_targets(db, relation, &marked, &batch->arena, error);
    for (size_t i = 0; ok && i < marked.count; i++) {
        struct target *target = marked.items[i];
        target->delta = -target->total.count;
        target->goal = target->least == LEAST_COUNTER ? target->total.count : target->least;
    }
    ok = ok && db_count_pairs(db, relation, &marked, error);
    for (size_t i = 0; ok && i < marked.count; i++) {
        struct target *target = marked.items[i];
        target->goal = MIN(MAX(target->goal, target->total.count), relation->targets.counter_max);
        target->delta += target->goal;
    }
    /* A negative counter reads as 0, so a delta of 0 is written too, and fixes it. */
    ok = ok && update_counters(db, batch, relation, &marked, error);
    list_release(&marked);
    return ok;
}
