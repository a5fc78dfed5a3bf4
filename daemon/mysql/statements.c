#include "mysql/statements.h"

#include "model/indexes.h"
#include "mysql/sql.h"

void sql_select_pairs(struct text *sql, const struct relation *relation, const struct list *pairs)
{
    const struct pair_table *table = &relation->pairs;
    sql_add(sql, "SELECT %n, %n, ", table->target.name, table->user.name);
    sql_add_time_column(sql, &table->time);
    sql_add(sql, ", ");
    sql_add_holds(sql, &table->status);
    sql_add_from_pairs(sql, table, pairs);
    sql_add_own_rows(sql, table);
    sql_add(sql, "TRUE");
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

void sql_lock_targets(struct text *sql, const struct relation *relation, const struct list *tallies)
{
    sql_select_targets(sql, relation, tallies);
    sql_add(sql, " FOR UPDATE");
}

static void count_by(struct text *sql, const struct pair_table *table, const struct column *owner,
                     const struct column *member, const struct list *tallies)
{
    sql_add(sql, "SELECT %n, ", owner->name);
    sql_add_count(sql, table, member);
    sql_add(sql, " FROM %n WHERE ", table->name);
    sql_add_held_rows(sql, table);
    sql_add_ids(sql, owner, tallies);
    sql_add(sql, " GROUP BY %n", owner->name);
}

void sql_count_users(struct text *sql, const struct relation *relation, const struct list *tallies)
{
    count_by(sql, &relation->pairs, &relation->pairs.target, &relation->pairs.user, tallies);
}

void sql_count_targets(struct text *sql, const struct relation *relation,
                       const struct list *tallies)
{
    count_by(sql, &relation->pairs, &relation->pairs.user, &relation->pairs.target, tallies);
}

void sql_sum_received(struct text *sql, const struct relation *relation, const struct list *authors)
{
    const struct target_table *targets = &relation->targets;
    sql_add(sql, "SELECT %n, ", targets->author.name);
    if (targets->counter.name) {
        sql_add(sql, "SUM(GREATEST(%n, 0))", targets->counter.name);
    } else {
        sql_add(sql, "SUM((SELECT ");
        sql_add_count(sql, &relation->pairs, &relation->pairs.user);
        sql_add_rows_of_target(sql, relation);
        sql_add(sql, "))");
    }
    sql_add(sql, " FROM %n t WHERE ", targets->name);
    sql_add_ids(sql, &targets->author, authors);
    sql_add(sql, " GROUP BY %n", targets->author.name);
}

/* Ends a WHERE with a page in the column's order, and with `distinct` one row for each value. */
static void add_page(struct text *sql, const struct column *column, bool distinct,
                     const struct pair *after, int64_t limit)
{
    sql_add(sql, after ? "%n > %v" : "%n IS NOT NULL", column->name, column,
            after ? after->id : NULL);
    sql_add(sql, distinct ? " GROUP BY %n" : "", column->name);
    sql_add(sql, " ORDER BY %n LIMIT %d", column->name, limit);
}

/* With no index in the order of the pairs, each page would sort all the rows again. The primary key
 * orders them too, also within any other index. */
static bool pages_by_key(const struct pair_table *table, const struct column *first,
                         const struct column *second)
{
    return table->key.name && !index_finds_rows(table, first->name, second->name);
}

void sql_select_members(struct text *sql, const struct view *view, const char *subject,
                        const struct pair *after, int64_t limit)
{
    const struct pair_table *table = &view->relation->pairs;
    const struct column *owner = view->kind == VIEW_BY_USER ? &table->user : &table->target;
    const struct column *member = view->kind == VIEW_BY_USER ? &table->target : &table->user;
    bool by_key = pages_by_key(table, owner, member);
    const struct column *order = by_key ? &table->key : member;
    sql_add(sql, by_key ? "SELECT %n, (" : "SELECT %n, MIN(", member->name);
    sql_add_time_column(sql, view->sorted ? &table->time : &(struct time_column){0});
    sql_add(sql, "), %n FROM %n WHERE ", order->name, table->name);
    sql_add_held_rows(sql, table);
    sql_add(sql, "%n = %v AND ", owner->name, owner, subject);
    add_page(sql, order, !by_key, after, limit);
}

static void select_all_pairs(struct text *sql, const struct pair_table *table,
                             const struct pair *after, int64_t limit)
{
    const char *target = table->target.name;
    const char *user = table->user.name;
    bool by_key = pages_by_key(table, &table->target, &table->user);
    sql_add(sql, "SELECT %n, %n, %n FROM %n WHERE ", target, user,
            by_key ? table->key.name : target, table->name);
    sql_add_held_rows(sql, table);
    sql_add(sql, "%n IS NOT NULL AND %n IS NOT NULL", target, user);
    if (by_key) {
        sql_add(sql, " AND ");
        add_page(sql, &table->key, false, after, limit);
        return;
    }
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
    if (view->kind == VIEW_FLAG) {
        select_all_pairs(sql, pairs, after, limit);
        return;
    }
    bool from_pairs = view->kind == VIEW_BY_USER || !targets->name;
    const struct column *column = view->kind == VIEW_BY_USER    ? &pairs->user
                                  : from_pairs                  ? &pairs->target
                                  : view->kind == VIEW_RECEIVED ? &targets->author
                                                                : &targets->id;
    sql_add(sql, "SELECT %n, '', %n FROM %n WHERE ", column->name, column->name,
            from_pairs ? pairs->name : targets->name);
    if (from_pairs)
        sql_add_held_rows(sql, pairs);
    add_page(sql, column, true, after, limit);
}
