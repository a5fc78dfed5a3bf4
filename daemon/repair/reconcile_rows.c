/* Walks through a relation's tables for `reconcile`, a page at a time and with no lock.
 *
 * The pass through MySQL alone. Rows and counters change in one transaction, so within one snapshot
 * any difference is a real one. */
#include "mysql/sql.h"
#include "repair/reconcile.h"
#include "tables/clauses.h"
#include "tables/read.h"

#include <inttypes.h>
#include <stdlib.h>

enum { PAGE_ROWS = 2000, SPAN_ROWS = 20 * PAGE_ROWS };

/* Either end may be NULL. Both are in it. */
struct id_range {
    const char *from, *to;
};

/* A target that has rows. */
struct group {
    struct total total; /* first, so that a list of groups is a list of tallies */
    int64_t pairs, rows;
};

/* The condition for the ids after the bookmark. */
static void add_range(struct text *sql, const struct column *column, struct id_range range,
                      const struct page_cursor *page_cursor)
{
    if (page_cursor->begun)
        sql_add(sql, "%n > %v", column->name, column, text_string(&page_cursor->first));
    else
        sql_add(sql, range.from ? "%n >= %v" : "%n IS NOT NULL", column->name, column, range.from);
    sql_add(sql, range.to ? " AND %n <= %v" : "", column->name, column, range.to);
}

/* Returns NULL for an id that no event can name. */
static struct group *add_group(const struct relation *relation, const char *value,
                               struct arena *arena, struct list *groups)
{
    struct id id;
    if (!id_from_column(&relation->id_rule, value, &id))
        return NULL;
    struct group *group = arena_new(arena, sizeof *group);
    group->total.id = arena_string(arena, id.text);
    list_append_in(arena, groups, group);
    return group;
}

/* Clears `complete` unless the groups have every counter other than 0 among the targets that their
 * page spans, from after `start` to `range.to`. Text may sort differently in the two tables. */
static bool check_span(struct db *db, const struct relation *relation, struct id_range range,
                       const struct page_cursor *start, const struct list *groups, bool *complete,
                       struct error *error)
{
    const struct target_table *table = &relation->targets;
    *complete = *complete && !table->id.is_text && !relation->pairs.target.is_text;
    if (!*complete)
        return true;
    struct text *sql = db_statement(db);
    sql_add(sql, "SELECT COUNT(*), SUM(counter <> 0) FROM (SELECT %n AS counter FROM %n WHERE ",
            table->counter.name, table->name);
    add_range(sql, &table->id, range, start);
    sql_add(sql, " LIMIT %d) AS span", (int64_t)SPAN_ROWS);
    if (!db_run(db, error))
        return false;
    char **row = db_row(db);
    int64_t counted = 0;
    for (size_t i = 0; i < groups->count; i++) {
        const struct total *target = groups->items[i];
        counted += target->exists && target->count != 0;
    }
    *complete = db_number(row[0]) < SPAN_ROWS && db_number(row[1]) == counted;
    return true;
}

static bool read_groups(struct db *db, const struct relation *relation, struct id_range range,
                        struct page_cursor *page_cursor, struct arena *arena, struct list *groups,
                        struct error *error)
{
    const struct pair_table *table = &relation->pairs;
    struct text *sql = db_statement(db);
    sql_add(sql, "SELECT %n, ", table->target.name);
    sql_add_count(sql, table, &table->user);
    sql_add(sql, table->unique ? "" : ", COUNT(%n)", table->user.name);
    sql_add(sql, " FROM %n WHERE ", table->name);
    sql_add_active_rows(sql, table);
    add_range(sql, &table->target, range, page_cursor);
    sql_add(sql, " GROUP BY %n ORDER BY %n LIMIT %d", table->target.name, table->target.name,
            (int64_t)PAGE_ROWS);
    if (!db_run(db, error))
        return false;
    page_cursor->ended = db->affected < PAGE_ROWS;
    for (char **row = db_row(db); row; row = db_row(db)) {
        page_cursor_move(page_cursor, row[0], "");
        struct group *group = add_group(relation, row[0], arena, groups);
        if (group) {
            group->pairs = db_number(row[1]);
            group->rows = db_number(row[table->unique ? 1 : 2]);
        }
    }
    list_sort_unique(groups, total_compare);
    return db_read_targets(db, relation, groups, arena, error);
}

/* Adds the next page of them, sorted, each with its tally read in the same snapshot. The list is
 * stored in `arena`. If `complete` is true before the first page and still after the last, there
 * is nothing for db_read_rowless to find. Start with false where there is no counter. */
static bool db_read_groups(struct db *db, const struct relation *relation, struct id_range range,
                           struct page_cursor *page_cursor, struct arena *arena,
                           struct list *groups, bool *complete, struct error *error)
{
    struct page_cursor start = {0};
    if (page_cursor->begun)
        page_cursor_move(&start, text_string(&page_cursor->first), "");
    bool ok = db_begin(db, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY", error) &&
              read_groups(db, relation, range, page_cursor, arena, groups, error);
    range.to = page_cursor->ended ? range.to : text_string(&page_cursor->first);
    ok = ok && check_span(db, relation, range, &start, groups, complete, error);
    page_cursor_free(&start);
    db_rollback(db);
    return ok;
}

/* Of the next page of targets, adds those that have no row but a counter other than 0, as groups.
 */
static bool db_read_rowless(struct db *db, const struct relation *relation, struct id_range range,
                            struct page_cursor *page_cursor, struct arena *arena,
                            struct list *groups, struct error *error)
{
    const struct target_table *table = &relation->targets;
    struct text *sql = db_statement(db);
    sql_add(sql, "SELECT %n, IF(%n <> 0 AND (SELECT 1", table->id.name, table->counter.name);
    sql_add_rows_of_target(sql, relation);
    sql_add(sql, " LIMIT 1) IS NULL, %n, NULL) FROM %n t WHERE ", table->counter.name, table->name);
    add_range(sql, &table->id, range, page_cursor);
    sql_add(sql, " ORDER BY %n LIMIT %d", table->id.name, (int64_t)PAGE_ROWS);
    if (!db_run(db, error))
        return false;
    page_cursor->ended = db->affected < PAGE_ROWS;
    for (char **row = db_row(db); row; row = db_row(db)) {
        page_cursor_move(page_cursor, row[0], "");
        struct group *group = row[1] ? add_group(relation, row[0], arena, groups) : NULL;
        if (group) {
            group->total.exists = true;
            group->total.count = strtoll(row[1], NULL, 10);
        }
    }
    return true;
}

static bool check_surplus(struct audit *audit, const struct relation *relation,
                          const struct group *group, struct error *error)
{
    struct scope *scope = audit_scope(audit, SCOPE_ROWS, relation->index);
    const struct total *target = &group->total;
    int64_t surplus = group->rows - (target->exists ? group->pairs : 0);
    scope->compared++;
    *(target->exists ? &audit->report->duplicates : &audit->report->orphans) += surplus;
    return surplus == 0 ||
           audit_note(audit, scope, target->id, error, "%s has %" PRId64 " %s rows for %s %s",
                      relation->pairs.name, surplus, target->exists ? "duplicate" : "orphaned",
                      relation->type->name, target->id);
}

static bool check_counter(struct audit *audit, const struct relation *relation,
                          const struct group *group, struct error *error)
{
    const struct target_table *table = &relation->targets;
    const struct total *target = &group->total;
    return !table->counter.name || !target->exists ||
           target->count == MIN(group->pairs, table->counter_max) ||
           audit_note(audit, audit_scope(audit, SCOPE_COUNTERS, relation->index), target->id, error,
                      "%s.%s of %s %s is %" PRId64 ", but its rows say %" PRId64, table->name,
                      table->counter.name, relation->type->name, target->id, target->count,
                      group->pairs);
}

static bool walk_table(struct audit *audit, const struct relation *relation, bool rowless,
                       bool *complete, struct error *error)
{
    struct scope *counters = audit_scope(audit, SCOPE_COUNTERS, relation->index);
    struct id_range range = {audit->options->from, audit->options->to};
    struct page_cursor page_cursor = {0};
    bool ok = true;
    while (ok && !page_cursor.ended) {
        struct arena arena = {0};
        struct list groups = {0};
        struct db *db = audit->session.db;
        ok = rowless ? db_read_rowless(db, relation, range, &page_cursor, &arena, &groups, error)
                     : db_read_groups(db, relation, range, &page_cursor, &arena, &groups, complete,
                                      error);
        for (size_t i = 0; ok && i < groups.count; i++)
            ok = (rowless || check_surplus(audit, relation, groups.items[i], error)) &&
                 check_counter(audit, relation, groups.items[i], error);
        ok = ok &&
             audit_step(audit, counters, relation->targets.counter.name ? groups.count : 0, error);
        arena_free(&arena);
    }
    page_cursor_free(&page_cursor);
    return ok;
}

bool audit_rows(struct audit *audit, const struct relation *relation, struct error *error)
{
    bool has_counter = relation->targets.counter.name != NULL;
    bool complete = has_counter;
    return walk_table(audit, relation, false, &complete, error) &&
           (!has_counter || complete || walk_table(audit, relation, true, NULL, error));
}
