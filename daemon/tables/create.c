/* `likesync init`: writes the CREATE TABLE statements for a model, and runs the needed ones. */
#include "base/embedded.h"
#include "model/login.h"
#include "mysql/sql.h"
#include "tables/schema.h"

#include <string.h>

#define CREATE "CREATE TABLE IF NOT EXISTS "
#define ID_TYPE "BIGINT UNSIGNED NOT NULL"

static void add_constant_names(struct text *sql, const struct pair_table *table)
{
    for (size_t i = 0; i < table->where.count; i++)
        sql_add(sql, "%n, ", ((const struct constant *)table->where.items[i])->column.name);
}

static void add_value_column(struct text *sql, const char *name, bool is_text)
{
    sql_add(sql, is_text ? "  %n VARCHAR(64) NOT NULL,\n" : "  %n INT NOT NULL,\n", name);
}

static void add_status_column(struct text *sql, const struct status *status)
{
    add_value_column(sql, status->column.name, status->on[strspn(status->on, "-0123456789")]);
}

static void add_constant_columns(struct text *sql, const struct list *constants)
{
    for (size_t i = 0; i < constants->count; i++) {
        const struct column *column = &((const struct constant *)constants->items[i])->column;
        add_value_column(sql, column->name, column->is_text);
    }
}

static void create_pairs(struct text *sql, const struct pair_table *table)
{
    const struct status *status = &table->status;
    sql_add(sql, CREATE "%n (\n", table->name);
    add_constant_columns(sql, &table->where);
    sql_add(sql, "  %n " ID_TYPE ",\n  %n " ID_TYPE ",\n", table->target.name, table->user.name);
    if (status->column.name)
        add_status_column(sql, status);
    add_constant_columns(sql, &table->insert);
    if (table->time.name)
        sql_add(sql,
                table->time.unit ? "  %n BIGINT NOT NULL,\n"
                                 : "  %n DATETIME(3) NOT NULL DEFAULT (UTC_TIMESTAMP(3)),\n",
                table->time.name);
    sql_add(sql, "  PRIMARY KEY (");
    add_constant_names(sql, table);
    sql_add(sql, "%n, %n),\n  KEY by_user (%n, ", table->target.name, table->user.name,
            table->user.name);
    add_constant_names(sql, table);
    sql_add(sql, "%n)\n) ENGINE=InnoDB", table->target.name);
}

/* Several relations can keep their counters in one table. */
static void create_targets(struct text *sql, const struct model *model,
                           const struct target_table *table)
{
    const char *author = NULL;
    struct text counters = {0};
    for (size_t i = 0; i < model->relations.count; i++) {
        const struct target_table *other = &((struct relation *)model->relations.items[i])->targets;
        if (!other->name || strcmp(other->name, table->name) != 0)
            continue;
        author = author ? author : other->author.name;
        if (other->counter.name)
            sql_add(&counters, ",\n  %n " ID_TYPE " DEFAULT 0", other->counter.name);
    }
    sql_add(sql, CREATE "%n (\n  %n " ID_TYPE " AUTO_INCREMENT PRIMARY KEY", table->name,
            table->id.name);
    if (author)
        sql_add(sql, ",\n  %n " ID_TYPE, author);
    text_add(sql, text_string(&counters));
    if (author)
        sql_add(sql, ",\n  KEY by_author (%n)", author);
    sql_add(sql, "\n) ENGINE=InnoDB");
    text_free(&counters);
}

static void create_tickets(struct text *sql, const struct ticket_table *table)
{
    sql_add(sql, CREATE "%n (\n", table->cache.table);
    sql_add(sql, "  %n VARCHAR(%d) CHARACTER SET ascii COLLATE ascii_bin NOT NULL PRIMARY KEY,\n",
            table->cache.id.name, (int64_t)LIKESYNC_ID_MAX);
    sql_add(sql, "  %n " ID_TYPE ",\n", table->user.name);
    add_status_column(sql, &table->status);
    sql_add(sql, table->expiry.unit ? "  %n BIGINT NOT NULL,\n" : "  %n DATETIME(3) NOT NULL,\n",
            table->expiry.name);
    sql_add(sql, "  KEY by_user (%n)\n) ENGINE=InnoDB", table->user.name);
}

/* Relations can share a table, so a second statement for the same table is dropped. */
static void add_statement(struct list *statements, struct arena *arena, const char *table,
                          struct span sql)
{
    for (size_t i = 0; table && i < statements->count; i++) {
        const struct ddl *other = statements->items[i];
        if (other->table && strcmp(other->table, table) == 0)
            return;
    }
    struct ddl *ddl = arena_new(arena, sizeof *ddl);
    *ddl = (struct ddl){table, arena_copy(arena, sql.bytes, sql.length)};
    list_append(statements, ddl);
}

/* In sql/likesync.sql, a semicolon only ever ends a statement. */
static void add_own_tables(struct list *statements, struct arena *arena)
{
    const char *start = embedded_own_tables;
    for (const char *end = NULL; (end = strchr(start, ';')); start = end + 1) {
        start += strspn(start, "\n");
        const char *table = NULL;
        if (strncmp(start, CREATE, strlen(CREATE)) == 0)
            table = arena_copy(arena, start + strlen(CREATE), strcspn(start + strlen(CREATE), " "));
        add_statement(statements, arena, table, (struct span){start, (size_t)(end - start)});
    }
}

void ddl_list(const struct model *model, struct arena *arena, struct list *statements)
{
    struct text sql = {0};
    for (size_t i = 0; i < model->relations.count; i++) {
        const struct relation *relation = model->relations.items[i];
        if (relation->targets.name) {
            create_targets(&sql, model, &relation->targets);
            add_statement(statements, arena, relation->targets.name, span_of(text_string(&sql)));
            text_clear(&sql);
        }
        create_pairs(&sql, &relation->pairs);
        add_statement(statements, arena, relation->pairs.name, span_of(text_string(&sql)));
        text_clear(&sql);
    }
    if (model->tickets) {
        create_tickets(&sql, model->tickets);
        add_statement(statements, arena, model->tickets->cache.table, span_of(text_string(&sql)));
    }
    text_free(&sql);
    add_own_tables(statements, arena);
}

/* Checks first whether the table exists, since even CREATE TABLE IF NOT EXISTS needs a grant that a
 * DBA may not give. */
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
