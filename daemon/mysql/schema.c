#include "mysql/schema.h"

#include "mysql/classify.h"
#include "mysql/ddl.h"
#include "mysql/query.h"
#include "mysql/sql.h"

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

static const char *copy(struct arena *arena, const char *value)
{
    return arena_string(arena, value ? value : "");
}

static bool describe_columns(struct db *db, struct arena *arena, struct table_info *table,
                             struct error *error)
{
    sql_add(db_statement(db),
            "SELECT COLUMN_NAME, DATA_TYPE, COLLATION_NAME, CHARACTER_MAXIMUM_LENGTH, "
            "DATETIME_PRECISION, INSTR(COLUMN_TYPE, 'unsigned'), INSTR(LOWER(EXTRA), 'on update') "
            "FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = %s "
            "ORDER BY ORDINAL_POSITION",
            table->name);
    if (!db_run(db, error))
        return false;
    table->columns.items = arena_new(arena, db->affected * sizeof(void *));
    for (MYSQL_ROW row = db_row(db); row; row = db_row(db)) {
        struct column_info *column = arena_new(arena, sizeof *column);
        *column = (struct column_info){
            .name = copy(arena, row[0]),
            .type = copy(arena, row[1]),
            .collation = copy(arena, row[2]),
            .length = (uint64_t)db_number(row[3]),
            .fraction_digits = (int)db_number(row[4]),
            .is_unsigned = db_number(row[5]) > 0,
            .stamped = db_number(row[6]) > 0,
        };
        table->columns.items[table->columns.count++] = column;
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
    MYSQL_ROW row = db_row(db);
    if (!row)
        return true;
    table->engine = copy(arena, row[0]);
    return describe_columns(db, arena, table, error);
}

static bool bind_relation(struct db *db, struct relation *relation, struct arena *arena,
                          struct error *error)
{
    struct table_info pairs;
    struct table_info targets = {0};
    return db_describe_table(db, relation->pairs.name, arena, &pairs, error) &&
           (!relation->targets.name ||
            db_describe_table(db, relation->targets.name, arena, &targets, error)) &&
           relation_bind(relation, &pairs, &targets, error);
}

bool db_bind(struct db *db, struct config *config, struct error *error)
{
    if (config->bound)
        return true;
    arena_free(&config->tables);
    for (size_t i = 0; i < config->model.relations.count; i++)
        if (!bind_relation(db, config->model.relations.items[i], &config->tables, error))
            return false;
    config->bound = true;
    return true;
}

/* Looks first, since even CREATE TABLE IF NOT EXISTS needs a grant that a DBA may not give. */
static bool create_table(struct db *db, const struct ddl *ddl, struct arena *arena,
                         struct text *created, struct error *error)
{
    struct table_info table;
    if (!db_describe_table(db, ddl->table, arena, &table, error))
        return false;
    if (table.engine)
        return true;
    if (!db_run_text(db, ddl->sql, error))
        return FAIL_WITHIN(error, "creating %s (`likesync init --print` gives the SQL for a DBA)",
                           ddl->table);
    text_join(created, ", ", ddl->table);
    return true;
}

bool db_create_tables(struct db *db, struct text *created, struct error *error)
{
    int64_t format = 0;
    if (!db_read_format(db, &format, error))
        return false;
    struct arena arena = {0};
    struct list statements = {0};
    ddl_list(&db->config->model, &arena, &statements);
    bool ok = true;
    for (size_t i = 0; ok && i < statements.count; i++) {
        const struct ddl *ddl = statements.items[i];
        if (ddl->table)
            ok = create_table(db, ddl, &arena, created, error);
        else if (format < LIKESYNC_FORMAT)
            ok = db_run_text(db, ddl->sql, error);
    }
    list_release(&statements);
    arena_free(&arena);
    return ok;
}
