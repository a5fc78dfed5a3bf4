/* Reads from MySQL what the guesses are based on: tables, columns, foreign keys, comments and a few
 * sample values. */
#include "adopt/suggest/draft.h"

#include "base/log.h"
#include "mysql/connection.h"
#include "mysql/sql.h"
#include "tables/schema.h"

#include <string.h>

enum { SAMPLED_ROWS = 1000, SAMPLED_VALUES = 12 };
enum { TABLE_DENIED = 1142, COLUMN_DENIED = 1143 };

static const char *copy(struct arena *arena, const char *value)
{
    return value ? arena_string(arena, value) : NULL;
}

static bool list_tables(struct db *db, struct survey *survey, struct error *error)
{
    if (!db_run_text(
            db,
            "SELECT TABLE_NAME, COALESCE(TABLE_COMMENT, '') FROM information_schema.TABLES "
            "WHERE TABLE_SCHEMA = DATABASE() AND ENGINE IS NOT NULL "
            "ORDER BY CAST(TABLE_NAME AS BINARY)",
            error))
        return false;
    for (char **row = db_row(db); row; row = db_row(db)) {
        struct surveyed_table *table = arena_new(&survey->arena, sizeof *table);
        table->info.name = copy(&survey->arena, row[0]);
        table->comment = copy(&survey->arena, row[1]);
        list_append_in(&survey->arena, &survey->tables, table);
    }
    return true;
}

/* Lists the table's columns with their foreign keys and ENUM members, which `info` does not have.
 */
static bool list_fields(struct db *db, struct arena *arena, struct surveyed_table *table,
                        struct error *error)
{
    sql_add(db_statement(db),
            "SELECT COLUMN_NAME, REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME, NULL "
            "FROM information_schema.KEY_COLUMN_USAGE WHERE TABLE_SCHEMA = DATABASE() "
            "AND TABLE_NAME = %s AND REFERENCED_TABLE_SCHEMA = DATABASE() UNION ALL "
            "SELECT COLUMN_NAME, NULL, NULL, COLUMN_TYPE FROM information_schema.COLUMNS "
            "WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = %s AND DATA_TYPE = 'enum'",
            table->info.name, table->info.name);
    if (!db_run(db, error))
        return false;
    for (size_t i = 0; i < table->info.columns.count; i++) {
        const struct column_info *info = table->info.columns.items[i];
        struct field *field = arena_new(arena, sizeof *field);
        *field = (struct field){info->name, info};
        db_rewind(db);
        for (char **row = db_row(db); row; row = db_row(db))
            if (strcmp(row[0], info->name) == 0)
                *field = (struct field){info->name, info, copy(arena, row[1]), copy(arena, row[2]),
                                        copy(arena, row[3])};
        list_append_in(arena, &table->fields, field);
    }
    return true;
}

static bool sample(struct db *db, struct arena *arena, const char *table, struct field *field,
                   struct error *error)
{
    struct text *sql = db_statement(db);
    sql_add(sql, "SELECT v FROM (SELECT ");
    sql_add(sql, field->info->collation[0] ? "LEFT(%n, 64)" : "%n + 0", field->name);
    sql_add(sql, " v FROM %n LIMIT %d) s WHERE v IS NOT NULL GROUP BY v ", table,
            (int64_t)SAMPLED_ROWS);
    sql_add(sql, "ORDER BY COUNT(*) DESC, v LIMIT %d", (int64_t)SAMPLED_VALUES);
    if (!db_run(db, error))
        return false;
    for (char **row = db_row(db); row; row = db_row(db))
        list_append_in(arena, &field->samples, arena_string(arena, row[0]));
    return true;
}

static bool survey_table(struct db *db, struct arena *arena, struct surveyed_table *table,
                         struct error *error)
{
    bool ok = db_describe_table(db, table->info.name, arena, &table->info, error) &&
              list_fields(db, arena, table, error);
    for (size_t i = 0; ok && i < table->fields.count; i++)
        if (guess_wants_samples(table, table->fields.items[i]))
            ok = sample(db, arena, table->info.name, table->fields.items[i], error);
    if (ok || (db->code != TABLE_DENIED && db->code != COLUMN_DENIED))
        return ok;
    log_warning("skipping a table: %s", error->text);
    table->fields = (struct list){0};
    return true;
}

bool db_survey(struct db *db, struct survey *survey, struct error *error)
{
    bool ok = list_tables(db, survey, error);
    survey->zone = db->zone.is_utc ? NULL : copy(&survey->arena, db->zone.name);
    for (size_t i = 0; ok && i < survey->tables.count; i++)
        ok = survey_table(db, &survey->arena, survey->tables.items[i], error);
    return ok;
}

static bool survey_id(struct db *db, struct survey *survey, const struct surveyed_table *table,
                      const struct field *field, struct error *error)
{
    struct id example = {0};
    if (field && !db_find_capitals(db, &table->info, field->name, &example, error))
        return false;
    survey->mixed_case_ids = survey->mixed_case_ids || example.text[0];
    return true;
}

bool db_survey_ids(struct db *db, const struct list *drafts, struct error *error)
{
    for (size_t i = 0; i < drafts->count; i++) {
        const struct draft *draft = drafts->items[i];
        struct survey *survey = draft->survey;
        if (!survey_id(db, survey, draft->table, draft->target.field, error) ||
            !survey_id(db, survey, draft->table, draft->user.field, error) ||
            !survey_id(db, survey, draft->link.table, draft->id.field, error) ||
            !survey_id(db, survey, draft->link.table, draft->author.field, error))
            return false;
    }
    return true;
}
