/* Asks MySQL for a table's columns and indexes, and for the format of likesync's own tables. */
#include "mysql/errors.h"
#include "mysql/sql.h"
#include "tables/schema.h"

#include <string.h>

static const char *copy(struct arena *arena, const char *value)
{
    return arena_string(arena, value ? value : "");
}

/* MariaDB writes a default as SQL, and MySQL as a bare value. Both write a bit as b'1'. */
static const char *copy_default(struct arena *arena, const char *value)
{
    if (!value || strcmp(value, "NULL") == 0)
        return NULL;
    value += strncmp(value, "b'", 2) == 0;
    size_t length = strlen(value);
    bool quoted = length >= 2 && value[0] == '\'' && value[length - 1] == '\'';
    return quoted ? arena_copy(arena, value + 1, length - 2) : arena_string(arena, value);
}

static bool describe_columns(struct db *db, struct arena *arena, struct table_info *table,
                             struct error *error)
{
    sql_add(db_statement(db),
            "SELECT COLUMN_NAME, DATA_TYPE, COLLATION_NAME, COLUMN_DEFAULT, COLUMN_COMMENT, "
            "CHARACTER_MAXIMUM_LENGTH, DATETIME_PRECISION, INSTR(COLUMN_TYPE, 'unsigned'), "
            "IS_NULLABLE = 'NO' AND COLUMN_DEFAULT IS NULL AND DATA_TYPE <> 'enum' AND "
            "LOWER(EXTRA) NOT REGEXP 'auto_increment|generated', INSTR(LOWER(EXTRA), 'on update'), "
            "COLUMN_TYPE, IS_NULLABLE = 'NO' "
            "FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = %s "
            "ORDER BY ORDINAL_POSITION",
            table->name);
    if (!db_run(db, error))
        return false;
    for (char **row = db_row(db); row; row = db_row(db)) {
        struct column_info *column = arena_new(arena, sizeof *column);
        *column = (struct column_info){
            .name = copy(arena, row[0]),
            .type = copy(arena, row[1]),
            .collation = copy(arena, row[2]),
            .fallback = copy_default(arena, row[3]),
            .comment = copy(arena, row[4]),
            .length = (uint64_t)db_number(row[5]),
            .fraction_digits = (int)db_number(row[6]),
            .is_unsigned = db_number(row[7]) > 0,
            .required = db_number(row[8]) > 0,
            .stamped = db_number(row[9]) > 0,
            .full_type = copy(arena, row[10]),
            .not_null = db_number(row[11]) > 0,
        };
        list_append_in(arena, &table->columns, column);
    }
    return true;
}

static bool describe_indexes(struct db *db, struct arena *arena, struct table_info *table,
                             struct error *error)
{
    sql_add(db_statement(db), "SHOW INDEX FROM %n", table->name);
    if (!db_run(db, error))
        return false;
    struct index_info *index = NULL;
    for (char **row = db_row(db); row; row = db_row(db)) {
        if (!index || strcmp(index->name, db_row_field(db, row, "Key_name")) != 0) {
            index = arena_new(arena, sizeof *index);
            index->name = copy(arena, db_row_field(db, row, "Key_name"));
            index->unique = db_number(db_row_field(db, row, "Non_unique")) == 0;
            index->partial = db_row_field(db, row, "Sub_part")[0];
            index->usable = strcmp(db_row_field(db, row, "Visible"), "NO") != 0 &&
                            strcmp(db_row_field(db, row, "Ignored"), "YES") != 0;
            list_append_in(arena, &table->indexes, index);
        }
        list_append_in(arena, &index->columns,
                       arena_string(arena, db_row_field(db, row, "Column_name")));
    }
    return true;
}

bool db_describe_table(struct db *db, const char *name, struct arena *arena,
                       struct table_info *table, struct error *error)
{
    *table = (struct table_info){.name = name};
    sql_add(db_statement(db),
            "SELECT COALESCE(ENGINE, 'a view') FROM information_schema.TABLES "
            "WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = %s",
            name);
    if (!db_run(db, error))
        return false;
    char **row = db_row(db);
    if (!row)
        return true;
    table->engine = copy(arena, row[0]);
    return describe_columns(db, arena, table, error) && describe_indexes(db, arena, table, error);
}

bool db_read_format(struct db *db, int64_t *format, struct error *error)
{
    *format = 0;
    if (!db_run_text(db, "SELECT MAX(version) FROM likesync_format", error))
        return db->code == DB_NO_SUCH_TABLE;
    *format = db_number(db_row(db)[0]);
    return *format <= LIKESYNC_FORMAT ||
           FAIL(error, ERROR_INPUT,
                "MySQL holds format %d, and this release knows up to %d: upgrade likesync",
                (int)*format, LIKESYNC_FORMAT);
}

bool db_require_own_tables(struct db *db, struct error *error)
{
    int64_t format = 0;
    return db_read_format(db, &format, error) &&
           (format > 0 || FAIL(error, ERROR_SCHEMA,
                               "database %s lacks likesync's own tables: run `likesync init`",
                               db->config->mysql.database));
}
