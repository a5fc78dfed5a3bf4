/* The indexes that a relation lacks or that are in its way, each with its remedy. No I/O. */
#include "check/check.h"
#include "mysql/sql.h"
#include "tables/clauses.h"
#include "tables/indexes.h"

#include <string.h>

#define ADDED_KEY "likesync_row"

static void add_pair_columns(struct text *sql, const struct pair_table *table,
                             const struct column *first, const struct column *second)
{
    sql_add(sql, "%n, ", first->name);
    for (size_t i = 0; i < table->where.count; i++)
        sql_add(sql, "%n, ", ((const struct constant *)table->where.items[i])->column.name);
    sql_add(sql, "%n", second->name);
}

static bool is_in_primary_key(const struct table_info *table, const struct column_info *column)
{
    for (size_t i = 0; i < table->indexes.count; i++) {
        const struct index_info *index = table->indexes.items[i];
        for (size_t j = 0; strcmp(index->name, "PRIMARY") == 0 && j < index->columns.count; j++)
            if (table_column(table, index->columns.items[j]) == column)
                return true;
    }
    return false;
}

/* Whether the column may be another flag in the row, such as a bookmark. A time can only be one if
 * it starts as NULL. */
static bool may_be_flag(const struct pair_table *table, const struct column_info *column)
{
    const char *own[] = {table->target.name, table->user.name, table->time.name,
                         table->status.column.name};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (own[i] && table_column(&table->info, own[i]) == column)
            return false;
    if (column_is_time(column) && (column->not_null || column->fallback || column->stamped))
        return false;
    return !constant_find(&table->where, column->name) && !is_in_primary_key(&table->info, column);
}

/* Rows that stay may be shared, so two are duplicates only if they agree in all else that they say,
 * which includes a status that is neither on nor off. */
static void add_other_flags(struct text *sql, const struct pair_table *table)
{
    const struct status *status = &table->status;
    const struct column *column = &status->column;
    for (size_t i = 0; i < table->info.columns.count; i++) {
        const struct column_info *other = table->info.columns.items[i];
        if (may_be_flag(table, other))
            sql_add(sql, ", %n", other->name);
    }
    if (!status->is_time)
        sql_add(sql, ", IF(%n IN (%v, %v), NULL, %n)", column->name, column, status->on, column,
                status->off, column->name);
}

/* Of a pair's rows, it keeps the oldest that holds. */
static void add_cleaning(struct text *sql, const struct pair_table *table, const char *key)
{
    sql_add(sql, "\n  DELETE %n FROM %n JOIN (SELECT %n, ROW_NUMBER() OVER (PARTITION BY ",
            table->name, table->name, key);
    add_pair_columns(sql, table, &table->target, &table->user);
    if (table->status.column.name)
        add_other_flags(sql, table);
    sql_add(sql, " ORDER BY ");
    if (table->status.column.name) {
        sql_add(sql, "(");
        sql_add_is_active(sql, &table->status);
        sql_add(sql, ") IS NOT TRUE, ");
    }
    sql_add(sql, table->time.name ? "%n, " : "", table->time.name);
    sql_add(sql, "%n) AS place FROM %n WHERE %n IS NOT NULL AND %n IS NOT NULL) AS ranked ", key,
            table->name, table->target.name, table->user.name);
    sql_add(sql, "USING (%n) WHERE ranked.place > 1;", key);
}

static void advise_unique(const struct pair_table *table, struct findings *findings)
{
    const char *key = table->key.name;
    struct text sql = {0};
    sql_add(&sql, key ? "" : "\n  ALTER TABLE %n ADD " ADDED_KEY " SERIAL;", table->name);
    add_cleaning(&sql, table, key ? key : ADDED_KEY);
    sql_add(&sql, key ? "\n  ALTER TABLE %n " : "\n  ALTER TABLE %n DROP " ADDED_KEY ", ",
            table->name);
    sql_add(&sql, "ADD UNIQUE KEY (");
    add_pair_columns(&sql, table, &table->target, &table->user);
    sql_add(&sql, ");");
    findings_add(findings, FOUND_WARNING,
                 "table %s has no unique key on the pair. likesync adds no duplicate, and counts "
                 "one as a single pair, but other writers can add them. This deletes all but the "
                 "oldest row of each pair, %s:%s",
                 table->name,
                 table->status.column.name
                     ? "and adds the key. Rows that differ in another column stay, and the key is "
                       "refused until you have merged those"
                     : "with whatever else the others hold, and adds the key",
                 text_string(&sql));
    text_free(&sql);
}

static void advise_wider_key(const struct pair_table *table, const struct index_info *index,
                             const char *lacked, struct findings *findings)
{
    struct text sql = {0};
    sql_add(&sql, "ALTER TABLE %n DROP KEY %n, ADD ", table->name, index->name);
    sql_add(&sql, strcmp(index->name, "PRIMARY") == 0 ? "PRIMARY KEY (" : "UNIQUE KEY (");
    add_pair_columns(&sql, table, &table->target, &table->user);
    findings_add(findings, FOUND_PROBLEM,
                 "the unique key %s of table %s lacks %s, so rows that differ only there collide, "
                 "and their events become dead letters:\n  %s);",
                 index->name, table->name, lacked, text_string(&sql));
    text_free(&sql);
}

static void advise_on_unique_keys(const struct pair_table *table, struct findings *findings)
{
    for (size_t i = 0; i < table->info.indexes.count; i++) {
        const struct index_info *index = table->info.indexes.items[i];
        const char *lacked = index_lacks_column(table, index);
        if (lacked)
            advise_wider_key(table, index, lacked, findings);
        else if (!table->unique && index_includes_status(table, index))
            findings_add(findings, FOUND_PROBLEM,
                         "the unique key %s of table %s includes the status %s, so the undo of a "
                         "pair that has two rows becomes a dead letter: add a unique key on the "
                         "pair, as the warning about that shows",
                         index->name, table->name, table->status.column.name);
    }
}

static void advise_index(const char *table, const char *column, const char *need,
                         struct text *columns, struct findings *findings)
{
    struct text sql = {0};
    sql_add(&sql, "ALTER TABLE %n ADD KEY (", table);
    findings_add(findings, FOUND_WARNING,
                 "table %s has no index on %s, so %s reads the whole table:\n  %s%s);", table,
                 column, need, text_string(&sql), text_string(columns));
    text_free(&sql);
    text_free(columns);
}

static void advise_pair_index(const struct pair_table *table, const struct column *first,
                              const struct column *second, const char *need,
                              struct findings *findings)
{
    struct text columns = {0};
    if (index_finds_rows(table, first->name, NULL))
        return;
    add_pair_columns(&columns, table, first, second);
    advise_index(table->name, first->name, need, &columns, findings);
}

static void advise_target_index(const struct target_table *table, const struct column *column,
                                const char *need, struct findings *findings)
{
    struct text columns = {0};
    if (!table->name || !column->name || index_starts_with(&table->info, column->name))
        return;
    sql_add(&columns, "%n", column->name);
    advise_index(table->name, column->name, need, &columns, findings);
}

void advise_on_indexes(const struct relation *relation, struct findings *findings)
{
    const struct pair_table *pairs = &relation->pairs;
    const struct target_table *targets = &relation->targets;
    advise_on_unique_keys(pairs, findings);
    if (pairs->unique)
        advise_pair_index(pairs, &pairs->target, &pairs->user, "each count or load", findings);
    else
        advise_unique(pairs, findings);
    if (relation->views[VIEW_BY_USER].name)
        advise_pair_index(pairs, &pairs->user, &pairs->target, "each user's list", findings);
    advise_target_index(targets, &targets->id, "each flush", findings);
    advise_target_index(targets, &targets->author, "each sum of likes received", findings);
}

void advise_on_cache_index(const struct row_cache *cache, struct findings *findings)
{
    struct text columns = {0};
    if (index_starts_with(&cache->info, cache->id.name))
        return;
    sql_add(&columns, "%n", cache->id.name);
    advise_index(cache->table, cache->id.name, "each refill", &columns, findings);
}
