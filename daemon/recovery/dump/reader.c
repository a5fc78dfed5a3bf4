#include "recovery/dump/reader.h"

#include "recovery/dump/statements.h"

#include <stdlib.h>

static bool statement_lock(struct reader *reader)
{
    pledges_make(&reader->pledges, PLEDGE_UNLOCK, reader->line);
    return true;
}

static bool statement_unlock(struct reader *reader)
{
    pledges_keep(&reader->pledges, PLEDGE_UNLOCK);
    return true;
}

static bool statement_begin(struct reader *reader)
{
    syntax_accept(&reader->lexer, "WORK");
    pledges_make(&reader->pledges, PLEDGE_COMMIT, reader->line);
    return syntax_ends_statement(&reader->lexer) ||
           UNEXPECTED(&reader->lexer, "the end of the statement after BEGIN");
}

static bool statement_start(struct reader *reader)
{
    if (syntax_is(&reader->lexer, "TRANSACTION"))
        pledges_make(&reader->pledges, PLEDGE_COMMIT, reader->line);
    return true;
}

static bool statement_commit(struct reader *reader)
{
    pledges_keep(&reader->pledges, PLEDGE_COMMIT);
    return true;
}

static bool statement_source(struct reader *reader)
{
    return REFUSE_STATEMENT(reader, "SOURCE takes in another file: give that file itself");
}

static bool statement_ignored(struct reader *reader)
{
    (void)reader;
    return true;
}

/* A word that is not here is refused. Skipping it up to a semicolon could skip rows. */
static const struct {
    const char *words;
    bool (*read)(struct reader *reader);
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
     statement_ignored},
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
            return statements[i].read(reader) && syntax_skip_statement(lexer);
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
    return pledges_check(&reader->pledges, &lexer->input) &&
           catalog_check(&reader->catalog, &lexer->input);
}

static void read_comment(void *context, struct span comment)
{
    struct reader *reader = context;
    catalog_read_comment(&reader->catalog, comment);
    pledges_read_comment(&reader->pledges, comment, &reader->lexer.input);
}

bool dump_read(const struct dump_request *request, struct error *error)
{
    struct reader *reader = memory_new(sizeof *reader);
    reader->request = request;
    reader->lexer = (struct lexer){.delimiter = ";", .on_comment = read_comment, .context = reader};
    catalog_open(&reader->catalog, request);

    bool read = input_open(&reader->lexer.input, request->path, error) && read_all(reader);
    if (request->names)
        catalog_list_tables(&reader->catalog, request->names);

    input_close(&reader->lexer.input);
    catalog_close(&reader->catalog);
    list_release(&reader->named_order);
    free(reader);
    return read;
}
