/* Statements that change rows in ways that the reader cannot follow. On a wanted table they are
 * refused, except for emptying it before its first row, which is how most dumps begin. */
#include "recovery/dump/statements.h"

bool statement_check_empty(struct reader *reader, const struct shape *shape, const char *statement)
{
    if (shape && shape->has_rows)
        return REFUSE_STATEMENT(reader,
                                "%s would discard the earlier rows of %s: if several dumps were "
                                "joined, give one at a time",
                                statement, shape->name);
    return true;
}

bool statement_check_unwanted(struct reader *reader, const struct shape *shape,
                              const char *statement)
{
    if (shape)
        return REFUSE_STATEMENT(reader,
                                "only a server can tell what %s does to %s: " LOAD_AND_DUMP_AGAIN,
                                statement, shape->name);
    return true;
}

static bool check_all_empty(struct reader *reader, const char *statement)
{
    for (size_t i = 0; i < reader->catalog.shapes.count; i++)
        if (!statement_check_empty(reader, reader->catalog.shapes.items[i], statement))
            return false;
    return true;
}

static bool read_table(struct reader *reader, struct shape **shape)
{
    struct table_name name;
    if (!syntax_read_table_name(&reader->lexer, &name))
        return false;
    *shape = catalog_find(&reader->catalog, &name);
    return true;
}

/* Takes every name before one of the `stop` words for a table's. What follows only reads tables. */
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

bool statement_update(struct reader *reader)
{
    return check_tables(reader, "UPDATE", "SET");
}

bool statement_rename(struct reader *reader)
{
    return check_tables(reader, "RENAME", "");
}

/* HeidiSQL empties a table with DELETE before it fills it. */
bool statement_delete(struct reader *reader)
{
    struct shape *shape = NULL;
    if (syntax_accept(&reader->lexer, "FROM") && !read_table(reader, &shape))
        return false;
    if (syntax_ends_statement(&reader->lexer))
        return statement_check_empty(reader, shape, "DELETE");
    return statement_check_unwanted(reader, shape, "DELETE") &&
           check_tables(reader, "DELETE", "WHERE");
}

bool statement_load(struct reader *reader)
{
    struct lexer *lexer = &reader->lexer;
    struct shape *shape = NULL;
    while (lexer->kind != TOKEN_END && !syntax_ends_statement(lexer) && !syntax_is(lexer, "TABLE"))
        lexer_next(lexer);
    if (syntax_accept(lexer, "TABLE") && !read_table(reader, &shape))
        return false;
    return statement_check_unwanted(reader, shape, "LOAD DATA");
}

bool statement_truncate(struct reader *reader)
{
    struct shape *shape = NULL;
    syntax_accept(&reader->lexer, "TABLE");
    return read_table(reader, &shape) && statement_check_empty(reader, shape, "TRUNCATE");
}

static bool drop_database(struct reader *reader)
{
    struct name database;
    syntax_accept_all(&reader->lexer, "IF EXISTS");
    return syntax_read_name(&reader->lexer, &database) &&
           (!catalog_takes_from(&reader->catalog, &database) ||
            check_all_empty(reader, "DROP DATABASE"));
}

bool statement_drop(struct reader *reader)
{
    struct lexer *lexer = &reader->lexer;
    if (syntax_accept(lexer, "DATABASE SCHEMA"))
        return drop_database(reader);
    if (!syntax_accept(lexer, "TABLE TABLES"))
        return true;
    syntax_accept_all(lexer, "IF EXISTS");
    do {
        struct shape *shape = NULL;
        if (!read_table(reader, &shape) || !statement_check_empty(reader, shape, "DROP TABLE"))
            return false;
        if (shape)
            shape_undefine(shape);
    } while (syntax_accept_symbol(lexer, ','));
    return true;
}

bool statement_rollback(struct reader *reader)
{
    pledges_keep(&reader->pledges, PLEDGE_COMMIT);
    for (size_t i = 0; i < reader->catalog.shapes.count; i++) {
        const struct shape *shape = reader->catalog.shapes.items[i];
        if (shape->has_rows)
            return statement_check_unwanted(reader, shape, "ROLLBACK");
    }
    return true;
}
