/* The loop over a dump's statements, and the handlers of those that carry no data.
 *
 * The reader cannot apply UPDATE, DELETE, DROP and the like, so it refuses them on a wanted table.
 * The exception is emptying a table before its first row, which is how most dumps begin. */
#include "recovery/dump/folder.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool statement_check_empty(struct reader *reader, const struct table_layout *layout,
                           const char *statement)
{
    if (layout && layout->row_count > 0)
        return REFUSE_STATEMENT(reader,
                                "%s would discard the earlier rows of %s: if several dumps were "
                                "joined, give one at a time",
                                statement, layout->name);
    return true;
}

bool statement_check_unwanted(struct reader *reader, const struct table_layout *layout,
                              const char *statement)
{
    if (layout)
        return REFUSE_STATEMENT(reader,
                                "only a server can tell what %s does to %s: " LOAD_AND_DUMP_AGAIN,
                                statement, layout->name);
    return true;
}

static bool read_table(struct reader *reader, struct table_layout **layout)
{
    struct table_name name;
    if (!syntax_read_table_name(&reader->lexer, &name))
        return false;
    *layout = catalog_find(&reader->catalog, &name);
    return true;
}

/* Refuses the statement if any name before one of the `stop` words is a wanted table. Tables that
 * are named after that word are only read. */
static bool check_tables(struct reader *reader, const char *statement, const char *stop)
{
    struct lexer *lexer = &reader->lexer;
    while (!syntax_ends_statement(lexer) && !syntax_is(lexer, stop)) {
        struct table_name name = {0};
        if (!syntax_is_name(lexer)) {
            if (!syntax_skip(lexer))
                return false;
            continue;
        }
        if (!syntax_read_table_name(lexer, &name) ||
            !statement_check_unwanted(reader, catalog_find(&reader->catalog, &name), statement))
            return false;
    }
    return true;
}

static bool statement_update(struct reader *reader)
{
    return check_tables(reader, "UPDATE", "SET");
}

static bool statement_rename(struct reader *reader)
{
    return check_tables(reader, "RENAME", "");
}

/* HeidiSQL empties a table with DELETE before it fills it. */
static bool statement_delete(struct reader *reader)
{
    struct table_layout *layout = NULL;
    if (syntax_accept(&reader->lexer, "FROM") && !read_table(reader, &layout))
        return false;
    if (syntax_ends_statement(&reader->lexer))
        return statement_check_empty(reader, layout, "DELETE");
    return statement_check_unwanted(reader, layout, "DELETE") &&
           check_tables(reader, "DELETE", "WHERE");
}

static bool statement_load(struct reader *reader)
{
    struct lexer *lexer = &reader->lexer;
    struct table_layout *layout = NULL;
    while (lexer->kind != TOKEN_END && !syntax_ends_statement(lexer) && !syntax_is(lexer, "TABLE"))
        lexer_next(lexer);
    if (syntax_accept(lexer, "TABLE") && !read_table(reader, &layout))
        return false;
    return statement_check_unwanted(reader, layout, "LOAD DATA");
}

static bool statement_truncate(struct reader *reader)
{
    struct table_layout *layout = NULL;
    syntax_accept(&reader->lexer, "TABLE");
    return read_table(reader, &layout) && statement_check_empty(reader, layout, "TRUNCATE");
}

static bool drop_database(struct reader *reader)
{
    struct name database;
    syntax_accept_all(&reader->lexer, "IF EXISTS");
    if (!syntax_read_name(&reader->lexer, &database))
        return false;
    for (size_t i = 0; i < reader->catalog.layouts.count; i++)
        if (catalog_reads_from(&reader->catalog, &database) &&
            !statement_check_empty(reader, reader->catalog.layouts.items[i], "DROP DATABASE"))
            return false;
    return true;
}

static bool statement_drop(struct reader *reader)
{
    struct lexer *lexer = &reader->lexer;
    if (syntax_accept(lexer, "DATABASE SCHEMA"))
        return drop_database(reader);
    if (!syntax_accept(lexer, "TABLE TABLES"))
        return true;
    syntax_accept_all(lexer, "IF EXISTS");
    do {
        struct table_layout *layout = NULL;
        if (!read_table(reader, &layout) || !statement_check_empty(reader, layout, "DROP TABLE"))
            return false;
        if (layout)
            layout_reset(layout);
    } while (syntax_accept_symbol(lexer, ','));
    return true;
}

static bool statement_rollback(struct reader *reader)
{
    reader->truncation.open_since[CLOSER_COMMIT] = 0;
    for (size_t i = 0; i < reader->catalog.layouts.count; i++) {
        const struct table_layout *layout = reader->catalog.layouts.items[i];
        if (layout->row_count > 0)
            return statement_check_unwanted(reader, layout, "ROLLBACK");
    }
    return true;
}

static bool statement_lock(struct reader *reader)
{
    reader->truncation.open_since[CLOSER_UNLOCK] = reader->line;
    return true;
}

static bool statement_unlock(struct reader *reader)
{
    reader->truncation.open_since[CLOSER_UNLOCK] = 0;
    return true;
}

static bool statement_begin(struct reader *reader)
{
    syntax_accept(&reader->lexer, "WORK");
    reader->truncation.open_since[CLOSER_COMMIT] = reader->line;
    return syntax_ends_statement(&reader->lexer) ||
           UNEXPECTED(&reader->lexer, "the end of the statement after BEGIN");
}

static bool statement_start(struct reader *reader)
{
    if (syntax_is(&reader->lexer, "TRANSACTION"))
        reader->truncation.open_since[CLOSER_COMMIT] = reader->line;
    return true;
}

static bool statement_commit(struct reader *reader)
{
    reader->truncation.open_since[CLOSER_COMMIT] = 0;
    return true;
}

static bool statement_source(struct reader *reader)
{
    return REFUSE_STATEMENT(reader, "SOURCE includes another file: pass that file instead");
}

/* A statement whose first word is not listed is refused. It may be a stray line with no semicolon,
 * and skipping up to the next semicolon would then skip rows. */
static const struct {
    const char *words;
    bool (*read)(struct reader *reader); /* NULL if the statement cannot change rows */
} statements[] = {
    {"INSERT REPLACE", statement_insert},
    {"CREATE", statement_create},
    {"ALTER", statement_alter},
    {"SET", statement_set},
    {"LOCK", statement_lock},
    {"UNLOCK", statement_unlock},
    {"BEGIN", statement_begin},
    {"START", statement_start},
    {"COMMIT", statement_commit},
    {"ROLLBACK", statement_rollback},
    {"UPDATE", statement_update},
    {"DELETE", statement_delete},
    {"LOAD", statement_load},
    {"TRUNCATE", statement_truncate},
    {"DROP", statement_drop},
    {"RENAME", statement_rename},
    {"SOURCE", statement_source},
    {"IF", statement_program}, /* from mariadb-dump --system */
    {"ANALYZE CALL CHANGE CHECK CHECKSUM DEALLOCATE DESC DESCRIBE DO EXECUTE EXPLAIN FLUSH GRANT "
     "INSTALL OPTIMIZE PREPARE PURGE RELEASE REPAIR RESET REVOKE SAVEPOINT SELECT SHOW STOP "
     "UNINSTALL",
     NULL},
};

/* USE is a command of the client too, and needs no delimiter. */
static bool read_use(struct reader *reader)
{
    struct name database;
    if (!syntax_read_name(&reader->lexer, &database))
        return false;
    catalog_use(&reader->catalog, &database);
    return reader->lexer.kind != TOKEN_END || UNEXPECTED(&reader->lexer, "the end of USE");
}

static bool read_statement(struct reader *reader)
{
    struct lexer *lexer = &reader->lexer;
    reader->line = input_line(&lexer->input);
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        if (syntax_accept(lexer, statements[i].words))
            return (!statements[i].read || statements[i].read(reader)) &&
                   syntax_skip_statement(lexer);
    if (syntax_is(lexer, "DELIMITER"))
        return lexer_change_delimiter(lexer);
    if (syntax_accept(lexer, "USE"))
        return read_use(reader);
    return UNEXPECTED(lexer, "a SQL statement");
}

static bool read_all(struct reader *reader)
{
    struct lexer *lexer = &reader->lexer;
    lexer_next(lexer);
    while (lexer->kind != TOKEN_END) {
        if (syntax_ends_statement(lexer))
            lexer_next(lexer);
        else if (!read_statement(reader))
            return false;
    }
    if (lexer->in_versioned_comment)
        return REFUSE(lexer, CUT_SHORT " inside a comment: " GET_A_WHOLE_COPY);
    return truncation_check_finish(&reader->truncation, &lexer->input);
}

static void read_comment(void *context, struct span comment)
{
    struct reader *reader = context;
    catalog_read_comment(&reader->catalog, comment);
    truncation_check_comment(&reader->truncation, comment, &reader->lexer.input);
}

bool reader_read_sql(struct reader *reader, const char *path)
{
    struct input *input = &reader->lexer.input;
    reader->lexer = (struct lexer){.delimiter = ";", .on_comment = read_comment, .context = reader};
    reader->settings = (struct session_settings){0};
    reader->saved_count = 0;
    reader_set_charset(reader, DUMP_UTF8);
    bool is_whole_dump = path == reader->request->path;
    bool read = input_open(input, path, INPUT_SQL, reader->error) && read_all(reader) &&
                (!is_whole_dump || catalog_check(&reader->catalog, input));
    input_close(input);
    return read;
}

static bool is_folder(const char *path)
{
    struct stat file;
    return strcmp(path, "-") != 0 && stat(path, &file) == 0 && S_ISDIR(file.st_mode);
}

bool dump_read(const struct dump_request *request, struct error *error)
{
    struct reader *reader = memory_new(sizeof *reader);
    reader->request = request;
    reader->error = error;
    catalog_open(&reader->catalog, request);
    bool read =
        is_folder(request->path) ? folder_read(reader) : reader_read_sql(reader, request->path);
    catalog_close(&reader->catalog);
    list_release(&reader->named_order);
    free(reader);
    return read;
}
