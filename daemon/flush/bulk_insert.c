/* Two ways to insert a backlog's rows for less of MySQL's time: in a better order, and with LOAD
 * DATA where the server allows that. rows.c inserts whatever is not loaded. */
#include "base/clock.h"
#include "flush/commit.h"
#include "mysql/load.h"
#include "mysql/sql.h"
#include "tables/clauses.h"
#include "tables/indexes.h"

enum {
    BULK_ROWS_MIN = 8000,
    USER_RANGES = 16,
    /* InnoDB reserves 1, 2, 4... AUTO_INCREMENT ids for a load, so this many wastes none. It must
     * stay below 10,000, after which Galera can be set to commit. */
    ROWS_PER_LOAD = 8191,
    ROWS_PER_WRITE = 200,
};

static uint64_t user_number(const void *pair)
{
    return id_number(((const struct pair *)pair)->user);
}

/* Rows in the order of their targets fall all over an index on the user. A few passes, each for one
 * range of users, keep the pages that they need of both indexes in the CPU's caches. */
static void sort_for_both_indexes(const struct pair_table *table, struct list *changes)
{
    if (!table->row_id.name && index_starts_with(&table->info, table->user.name))
        list_sort_into_ranges(changes, user_number, USER_RANGES);
}

/* Whether the rows differ only in values that need no SQL around them. */
static bool has_plain_values(const struct pair_table *table)
{
    const struct time_column *time = &table->time;
    return table->extras.count == 0 && (!time->name || time->kind == TIME_EPOCH ||
                                        (time->kind == TIME_DATETIME && !time->zone));
}

static void add_assignments(struct text *assignments, const struct list *constants)
{
    for (size_t i = 0; i < constants->count; i++) {
        const struct constant *constant = constants->items[i];
        sql_add(assignments, assignments->length > 0 ? ", %n = %v" : "%n = %v",
                constant->column.name, &constant->column, constant->value);
    }
}

static void sql_load_pairs(struct text *sql, const struct pair_table *table)
{
    sql_begin_load(sql, table->name);
    sql_add(sql, table->time.name ? "(%n, %n, %n)" : "(%n, %n)", table->target.name,
            table->user.name, table->time.name);
    struct text assignments = {0};
    if (table->status.column.name)
        sql_add_status(&assignments, &table->status, true);
    add_assignments(&assignments, &table->where);
    add_assignments(&assignments, &table->insert);
    text_add(sql, assignments.length > 0 ? " SET " : "");
    text_add(sql, text_string(&assignments));
    text_free(&assignments);
}

static size_t write_rows(const void *changes, size_t first, struct text *text)
{
    struct list some = list_slice(changes, first, ROWS_PER_WRITE);
    changes_prefetch(&some);
    for (size_t i = 0; i < some.count; i++) {
        const struct event *add = ((const struct change *)some.items[i])->add;
        const struct time_column *time = &add->relation->pairs.time;
        text_add(text, add->id);
        text_join(text, ",", add->user);
        if (time->name && time->kind == TIME_EPOCH)
            text_join(text, ",", digits_of(add->at_ms / time->step_ms).text);
        else if (time->name)
            text_join(text, ",", timestamp_of(add->at_ms).text);
        text_add(text, ";");
    }
    return some.count;
}

bool db_insert_in_bulk(struct db *db, const struct relation *relation, struct list *changes,
                       size_t *inserted, struct error *error)
{
    const struct pair_table *table = &relation->pairs;
    *inserted = 0;
    if (changes->count < BULK_ROWS_MIN || !relation->id_rule.max || !relation->user_rule.max ||
        ((const struct change *)changes->items[0])->add->details)
        return true;
    sort_for_both_indexes(table, changes);
    while (*inserted < changes->count && has_plain_values(table) && db_can_load(db)) {
        struct list chunk = list_slice(changes, *inserted, ROWS_PER_LOAD);
        bool loaded = false;
        sql_load_pairs(db_statement(db), table);
        if (!db_load(db, &(struct load_rows){chunk.count, write_rows, &chunk}, &loaded, error))
            return false;
        *inserted += loaded ? chunk.count : 0;
    }
    return true;
}
