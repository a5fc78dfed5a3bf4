#include "mysql/advice.h"

#include "model/indexes.h"
#include "mysql/sql.h"

#define ADDED_KEY "likesync_row"

static void add_pair_columns(struct text *sql, const struct pair_table *table,
                             const struct column *first, const struct column *second)
{
    sql_add(sql, "%n, ", first->name);
    for (size_t i = 0; i < table->where.count; i++)
        sql_add(sql, "%n, ", ((const struct constant *)table->where.items[i])->column.name);
    sql_add(sql, "%n", second->name);
}

/* Of a pair's rows, it keeps the oldest that holds. */
static void add_cleaning(struct text *sql, const struct pair_table *table, const char *key)
{
    sql_add(sql, "\n  DELETE %n FROM %n JOIN (SELECT %n, ROW_NUMBER() OVER (PARTITION BY ",
            table->name, table->name, key);
    add_pair_columns(sql, table, &table->target, &table->user);
    sql_add(sql, " ORDER BY ");
    if (table->status.column.name) {
        sql_add(sql, "(");
        sql_add_holds(sql, &table->status);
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
                 "oldest row of each pair, with whatever else the others hold, and adds the key:%s",
                 table->name, text_string(&sql));
    text_free(&sql);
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
    if (pairs->unique)
        advise_pair_index(pairs, &pairs->target, &pairs->user, "each count or load", findings);
    else
        advise_unique(pairs, findings);
    if (relation->views[VIEW_BY_USER].name)
        advise_pair_index(pairs, &pairs->user, &pairs->target, "each user's list", findings);
    advise_target_index(targets, &targets->id, "each flush", findings);
    advise_target_index(targets, &targets->author, "each sum of likes received", findings);
}
