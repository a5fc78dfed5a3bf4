#include "mysql/statements.h"

#include "model/bind.h"
#include "mysql/sql.h"

void sql_select_pairs(struct text *sql, const struct relation *relation, const struct list *pairs)
{
    const struct pair_table *table = &relation->pairs;
    sql_add(sql, "SELECT %n, %n, ", table->target.name, table->user.name);
    sql_add_time_column(sql, table);
    sql_add(sql, " FROM %n WHERE ", table->name);
    sql_add_pairs(sql, table, pairs);
}

void sql_select_targets(struct text *sql, const struct relation *relation,
                        const struct list *tallies)
{
    const struct target_table *table = &relation->targets;
    sql_add(sql, "SELECT %n", table->id.name);
    sql_add(sql, table->counter.name ? ", %n" : ", NULL", table->counter.name);
    sql_add(sql, table->author.name ? ", %n" : ", NULL", table->author.name);
    sql_add(sql, " FROM %n WHERE ", table->name);
    sql_add_ids(sql, &table->id, tallies);
}

void sql_count_pairs(struct text *sql, const struct relation *relation, const struct list *tallies)
{
    const struct pair_table *table = &relation->pairs;
    sql_add(sql, "SELECT %n, COUNT(DISTINCT %n) FROM %n WHERE ", table->target.name,
            table->user.name, table->name);
    sql_add_constants(sql, table);
    sql_add_ids(sql, &table->target, tallies);
    sql_add(sql, " GROUP BY %n", table->target.name);
}

void sql_sum_received(struct text *sql, const struct relation *relation, const struct list *authors)
{
    const struct pair_table *pairs = &relation->pairs;
    const struct target_table *targets = &relation->targets;
    sql_add(sql, "SELECT %n, ", targets->author.name);
    if (targets->counter.name) {
        sql_add(sql, "SUM(GREATEST(%n, 0))", targets->counter.name);
    } else {
        sql_add(sql, "SUM((SELECT COUNT(DISTINCT p.%n) FROM %n p WHERE ", pairs->user.name,
                pairs->name);
        sql_add_constants(sql, pairs);
        sql_add(sql, "p.%n = t.%n))", pairs->target.name, targets->id.name);
    }
    sql_add(sql, " FROM %n t WHERE ", targets->name);
    sql_add_ids(sql, &targets->author, authors);
    sql_add(sql, " GROUP BY %n", targets->author.name);
}

/* Ends a WHERE with a page of the column's distinct values. */
static void add_page(struct text *sql, const struct column *column, const char *after,
                     int64_t limit)
{
    sql_add(sql, after ? "%n > %v" : "%n IS NOT NULL", column->name, column, after);
    sql_add(sql, " GROUP BY %n ORDER BY %n LIMIT %d", column->name, column->name, limit);
}

void sql_select_members(struct text *sql, const struct view *view, const char *subject,
                        const char *after, int64_t limit)
{
    const struct pair_table *table = &view->relation->pairs;
    const struct column *owner = view->kind == VIEW_BY_USER ? &table->user : &table->target;
    const struct column *member = view->kind == VIEW_BY_USER ? &table->target : &table->user;
    sql_add(sql, "SELECT %n, ", member->name);
    if (view->sorted) {
        sql_add(sql, "MIN(");
        sql_add_time_column(sql, table);
        sql_add(sql, ")");
    } else {
        sql_add(sql, "0");
    }
    sql_add(sql, " FROM %n WHERE ", table->name);
    sql_add_constants(sql, table);
    sql_add(sql, "%n = %v AND ", owner->name, owner, subject);
    add_page(sql, member, after, limit);
}

static void select_all_pairs(struct text *sql, const struct pair_table *table,
                             const struct pair *after, int64_t limit)
{
    const char *target = table->target.name;
    const char *user = table->user.name;
    sql_add(sql, "SELECT %n, %n FROM %n WHERE ", target, user, table->name);
    sql_add_constants(sql, table);
    sql_add(sql, "%n IS NOT NULL AND %n IS NOT NULL", target, user);
    if (after)
        sql_add(sql, " AND (%n > %v OR %n = %v AND %n > %v)", target, &table->target, after->id,
                target, &table->target, after->id, user, &table->user, after->user);
    sql_add(sql, " ORDER BY %n, %n LIMIT %d", target, user, limit);
}

void sql_select_subjects(struct text *sql, const struct view *view, const struct relation *relation,
                         const struct pair *after, int64_t limit)
{
    const struct pair_table *pairs = &relation->pairs;
    const struct target_table *targets = &relation->targets;
    const struct column *column = NULL;
    if (view->kind == VIEW_FLAG) {
        select_all_pairs(sql, pairs, after, limit);
        return;
    }
    if (view->kind == VIEW_BY_USER || !targets->name) {
        column = view->kind == VIEW_BY_USER ? &pairs->user : &pairs->target;
        sql_add(sql, "SELECT %n, '' FROM %n WHERE ", column->name, pairs->name);
        sql_add_constants(sql, pairs);
    } else {
        column = view->kind == VIEW_RECEIVED ? &targets->author : &targets->id;
        sql_add(sql, "SELECT %n, '' FROM %n WHERE ", column->name, targets->name);
    }
    add_page(sql, column, after ? after->id : NULL, limit);
}

void sql_delete_pairs(struct text *sql, const struct relation *relation, const struct list *changes)
{
    sql_add(sql, "DELETE FROM %n WHERE ", relation->pairs.name);
    sql_add_pairs(sql, &relation->pairs, changes);
}

static void add_row(struct text *sql, const struct pair_table *table, const struct change *change)
{
    sql_add(sql, "(%v,%v", &table->target, change->pair.id, &table->user, change->pair.user);
    if (table->time.name) {
        sql_add(sql, ",");
        sql_add_time_value(sql, table, change->at_ms);
    }
    for (size_t i = 0; i < table->constants.count; i++) {
        const struct constant *constant = table->constants.items[i];
        sql_add(sql, ",%v", &constant->column, constant->value);
    }
    sql_add(sql, ")");
}

/* Not INSERT IGNORE, which would hide truncation and broken foreign keys. */
void sql_insert_pairs(struct text *sql, const struct relation *relation, const struct list *changes)
{
    const struct pair_table *table = &relation->pairs;
    sql_add(sql, "INSERT INTO %n (%n, %n", table->name, table->target.name, table->user.name);
    if (table->time.name)
        sql_add(sql, ", %n", table->time.name);
    for (size_t i = 0; i < table->constants.count; i++)
        sql_add(sql, ", %n", ((const struct constant *)table->constants.items[i])->column.name);
    for (size_t i = 0; i < changes->count; i++) {
        sql_add(sql, i > 0 ? "," : ") VALUES ");
        add_row(sql, table, changes->items[i]);
    }
}

void sql_move_counters(struct text *sql, const struct relation *relation,
                       const struct list *targets)
{
    const struct target_table *table = &relation->targets;
    const char *counter = table->counter.name;
    int64_t delta = ((const struct target *)targets->items[0])->delta;
    /* Someone else may have left it NULL or too low. An unsigned one fails below 0, even briefly.
     */
    int64_t least = MAX(-delta, 0);
    sql_add(sql, "UPDATE %n SET %n = GREATEST(COALESCE(%n, 0), %d) + %d", table->name, counter,
            counter, least, delta);
    for (size_t i = 0; i < table->stamped.count; i++) { /* A like is not an edit. */
        const struct column_info *stamped = table->stamped.items[i];
        sql_add(sql, ", %n = %n", stamped->name, stamped->name);
    }
    sql_add(sql, " WHERE ");
    sql_add_ids(sql, &table->id, targets);
}
