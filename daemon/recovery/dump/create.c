/* CREATE and ALTER, which give a table's order of columns and their defaults. */
#include "recovery/dump/statements.h"

/* Reserved words, so no column has one as its bare name. */
#define KEY_WORDS "PRIMARY UNIQUE KEY INDEX FULLTEXT SPATIAL CONSTRAINT FOREIGN CHECK"
#define PROGRAM_WORDS "PROCEDURE FUNCTION TRIGGER EVENT PACKAGE"

bool statement_program(struct reader *reader)
{
    struct lexer *lexer = &reader->lexer;
    while (lexer->kind != TOKEN_DELIMITER && lexer->kind != TOKEN_END)
        lexer_next(lexer);
    return true;
}

/* Skips the likes of OR REPLACE and DEFINER=x@y, up to the word that says what the object is. */
static bool find_object(struct lexer *lexer)
{
    while (!syntax_ends_statement(lexer) &&
           !syntax_is(lexer, "TABLE VIEW INDEX DATABASE SCHEMA USER " PROGRAM_WORDS)) {
        bool value_follows = syntax_is_symbol(lexer, '=') || syntax_is_symbol(lexer, '@');
        if (!syntax_skip(lexer) || (value_follows && !syntax_skip(lexer)))
            return false;
    }
    return true;
}

static bool read_column(struct lexer *lexer, struct shape *shape)
{
    struct name name;
    bool may_be_clause = syntax_is(lexer, "PERIOD VECTOR");
    if (!syntax_read_name(lexer, &name))
        return false;
    if (may_be_clause && syntax_is(lexer, "FOR KEY INDEX"))
        return syntax_skip_item(lexer);

    struct cell *cell = shape_find_cell(shape, name.text);
    bool visible = true;
    while (!syntax_ends_item(lexer)) {
        visible = visible && !syntax_is(lexer, "INVISIBLE");
        bool has_preset = cell && syntax_accept(lexer, "DEFAULT");
        if (has_preset ? !literal_read(lexer, &cell->preset) : !syntax_skip(lexer))
            return false;
    }
    if (cell)
        cell->is_defined = true;
    if (shape->order.count == DUMP_COLUMNS_MAX)
        return REFUSE(lexer, "%s has more than %d columns: correct its CREATE TABLE", shape->name,
                      DUMP_COLUMNS_MAX);
    if (visible) /* An INSERT that names no columns has no value for an invisible one. */
        list_append(&shape->order, cell);
    return true;
}

static bool check_columns(struct reader *reader, const struct shape *shape)
{
    for (size_t i = 0; i < shape->takers.count; i++) {
        const struct taker *taker = shape->takers.items[i];
        for (size_t j = 0; j < taker->cells.count; j++) {
            const struct cell *cell = taker->cells.items[j];
            const struct dump_column *column = taker->table->wanted.items[j];
            if (!cell->is_defined && !column->fallback)
                return REFUSE_STATEMENT(reader,
                                        "table %s has no column %s in this dump: check that the "
                                        "dump and --database are the right ones",
                                        shape->name, cell->name);
        }
    }
    return true;
}

static bool check_no_query(struct reader *reader, const struct shape *shape)
{
    return !syntax_is(&reader->lexer, "SELECT") ||
           statement_check_unwanted(reader, shape, "CREATE TABLE ... SELECT");
}

static bool read_columns(struct reader *reader, struct shape *shape)
{
    struct lexer *lexer = &reader->lexer;
    shape->order.count = 0;
    do {
        if (!check_no_query(reader, shape))
            return false;
        if (syntax_is(lexer, KEY_WORDS) ? !syntax_skip_item(lexer) : !read_column(lexer, shape))
            return false;
    } while (syntax_accept_symbol(lexer, ','));
    shape->is_defined = true;
    return syntax_expect_symbol(lexer, ')') && check_columns(reader, shape);
}

static bool read_table(struct reader *reader)
{
    struct lexer *lexer = &reader->lexer;
    struct table_name name;
    bool if_not_exists = syntax_accept_all(lexer, "IF NOT EXISTS");
    if (!syntax_read_table_name(lexer, &name))
        return false;
    struct shape *shape = catalog_enter(&reader->catalog, &name, reader->line);
    if (!shape || (if_not_exists && (shape->is_defined || shape->has_rows)))
        return true;
    if (!statement_check_empty(reader, shape, "CREATE TABLE"))
        return false;

    shape_undefine(shape);
    bool has_list = syntax_accept_symbol(lexer, '(');
    if (syntax_is(lexer, "LIKE"))
        return statement_check_unwanted(reader, shape, "CREATE TABLE ... LIKE");
    if (has_list && !read_columns(reader, shape))
        return false;
    while (!syntax_ends_statement(lexer))
        if (!check_no_query(reader, shape) || !syntax_skip(lexer))
            return false;
    return true;
}

bool statement_create(struct reader *reader)
{
    struct lexer *lexer = &reader->lexer;
    if (!find_object(lexer))
        return false;
    if (syntax_is(lexer, PROGRAM_WORDS))
        return statement_program(reader);
    return !syntax_accept(lexer, "TABLE") || read_table(reader);
}

static bool changes_columns(struct lexer *lexer)
{
    if (syntax_accept(lexer, "ADD DROP RENAME ALTER"))
        return !syntax_is(lexer, KEY_WORDS);
    return syntax_is(lexer, "CHANGE MODIFY");
}

/* phpMyAdmin modifies the id column after the rows, so a change matters only to later rows. */
bool statement_alter(struct reader *reader)
{
    struct lexer *lexer = &reader->lexer;
    struct table_name name;
    if (!find_object(lexer))
        return false;
    if (syntax_is(lexer, PROGRAM_WORDS))
        return statement_program(reader);
    if (!syntax_accept(lexer, "TABLE"))
        return true;
    syntax_accept_all(lexer, "IF EXISTS");
    if (!syntax_read_table_name(lexer, &name))
        return false;
    struct shape *shape = catalog_find(&reader->catalog, &name);
    for (bool more = shape != NULL; more; more = syntax_accept_symbol(lexer, ',')) {
        shape->is_altered |= changes_columns(lexer);
        if (!syntax_skip_item(lexer))
            return false;
    }
    return true;
}
