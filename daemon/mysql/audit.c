#include "mysql/audit.h"

#include "mysql/query.h"
#include "mysql/sql.h"

#include <stdlib.h>

enum { PAGE_ROWS = 2000, SPAN_ROWS = 20 * PAGE_ROWS };

/* The condition for the ids after the bookmark. */
static void add_range(struct text *sql, const struct column *column, struct id_range range,
                      const struct bookmark *bookmark)
{
    if (bookmark->begun)
        sql_add(sql, "%n > %v", column->name, column, text_string(&bookmark->first));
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
    group->tally.id = arena_string(arena, id.text);
    list_append_in(arena, groups, group);
    return group;
}

/* Clears `complete` unless the groups have every counter other than 0 among the targets that their
 * page spans, from after `start` to `range.to`. Text may sort differently in the two tables. */
static bool check_span(struct db *db, const struct relation *relation, struct id_range range,
                       const struct bookmark *start, const struct list *groups, bool *complete,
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
        const struct tally *target = groups->items[i];
        counted += target->exists && target->count != 0;
    }
    *complete = db_number(row[0]) < SPAN_ROWS && db_number(row[1]) == counted;
    return true;
}

static bool read_groups(struct db *db, const struct relation *relation, struct id_range range,
                        struct bookmark *bookmark, struct arena *arena, struct list *groups,
                        struct error *error)
{
    const struct pair_table *table = &relation->pairs;
    struct text *sql = db_statement(db);
    sql_add(sql, "SELECT %n, ", table->target.name);
    sql_add_count(sql, table, &table->user);
    sql_add(sql, table->unique ? "" : ", COUNT(%n)", table->user.name);
    sql_add(sql, " FROM %n WHERE ", table->name);
    sql_add_held_rows(sql, table);
    add_range(sql, &table->target, range, bookmark);
    sql_add(sql, " GROUP BY %n ORDER BY %n LIMIT %d", table->target.name, table->target.name,
            (int64_t)PAGE_ROWS);
    if (!db_run(db, error))
        return false;
    bookmark->ended = db->affected < PAGE_ROWS;
    for (char **row = db_row(db); row; row = db_row(db)) {
        bookmark_move(bookmark, row[0], "");
        struct group *group = add_group(relation, row[0], arena, groups);
        if (group) {
            group->pairs = db_number(row[1]);
            group->rows = db_number(row[table->unique ? 1 : 2]);
        }
    }
    list_sort_unique(groups, tally_compare);
    return db_read_targets(db, relation, groups, arena, error);
}

bool db_read_groups(struct db *db, const struct relation *relation, struct id_range range,
                    struct bookmark *bookmark, struct arena *arena, struct list *groups,
                    bool *complete, struct error *error)
{
    struct bookmark start = {0};
    if (bookmark->begun)
        bookmark_move(&start, text_string(&bookmark->first), "");
    bool ok = db_begin(db, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY", error) &&
              read_groups(db, relation, range, bookmark, arena, groups, error);
    range.to = bookmark->ended ? range.to : text_string(&bookmark->first);
    ok = ok && check_span(db, relation, range, &start, groups, complete, error);
    bookmark_free(&start);
    db_rollback(db);
    return ok;
}

bool db_read_rowless(struct db *db, const struct relation *relation, struct id_range range,
                     struct bookmark *bookmark, struct arena *arena, struct list *groups,
                     struct error *error)
{
    const struct target_table *table = &relation->targets;
    struct text *sql = db_statement(db);
    sql_add(sql, "SELECT %n, IF(%n <> 0 AND (SELECT 1", table->id.name, table->counter.name);
    sql_add_rows_of_target(sql, relation);
    sql_add(sql, " LIMIT 1) IS NULL, %n, NULL) FROM %n t WHERE ", table->counter.name, table->name);
    add_range(sql, &table->id, range, bookmark);
    sql_add(sql, " ORDER BY %n LIMIT %d", table->id.name, (int64_t)PAGE_ROWS);
    if (!db_run(db, error))
        return false;
    bookmark->ended = db->affected < PAGE_ROWS;
    for (char **row = db_row(db); row; row = db_row(db)) {
        bookmark_move(bookmark, row[0], "");
        struct group *group = row[1] ? add_group(relation, row[0], arena, groups) : NULL;
        if (group) {
            group->tally.exists = true;
            group->tally.count = strtoll(row[1], NULL, 10);
        }
    }
    return true;
}

bool db_try_reconcile_lock(struct db *db, bool *taken, struct error *error)
{
    sql_add(db_statement(db),
            "SELECT GET_LOCK(CONCAT('likesync_reconcile_', CRC32(DATABASE()), '_', CRC32(%s)), 0)",
            db->config->stream);
    if (!db_run(db, error))
        return false;
    *taken = db_number(db_row(db)[0]) == 1;
    return true;
}
