/* Reads CREATE TABLE for the order and the defaults of a table's columns, and ALTER TABLE to notice
 * when that order can no longer be trusted. */
#include "recovery/dump/parser.h"

/* These start an index or a constraint. They are reserved, so no unquoted column name is one. */
#define KEY_WORDS "PRIMARY UNIQUE KEY INDEX FULLTEXT SPATIAL CONSTRAINT FOREIGN CHECK"
#define PROGRAM_WORDS "PROCEDURE FUNCTION TRIGGER EVENT PACKAGE"

bool statement_program(struct reader *reader)
{
    struct lexer *lexer = &reader->lexer;
    while (lexer->kind != TOKEN_DELIMITER && lexer->kind != TOKEN_END)
        lexer_next(lexer);
    return true;
}

/* Skips the likes of OR REPLACE and DEFINER=x@y, up to the word that says what the object is. Calls
 * `on_table` if it is a table. */
static bool read_object(struct reader *reader, bool (*on_table)(struct reader *reader))
{
    struct lexer *lexer = &reader->lexer;
    while (!syntax_ends_statement(lexer) &&
           !syntax_is(lexer, "TABLE VIEW INDEX DATABASE SCHEMA USER " PROGRAM_WORDS)) {
        bool value_follows = syntax_is_symbol(lexer, '=') || syntax_is_symbol(lexer, '@');
        if (!syntax_skip(lexer) || (value_follows && !syntax_skip(lexer)))
            return false;
    }
    if (syntax_is(lexer, PROGRAM_WORDS))
        return statement_program(reader);
    return !syntax_accept(lexer, "TABLE") || on_table(reader);
}

static bool read_default(struct lexer *lexer, struct column_slot *slot)
{
    return syntax_read_literal(lexer, &slot->default_value) &&
           slot_check_length(lexer, slot, &slot->default_value);
}

static bool read_column(struct lexer *lexer, struct table_layout *layout)
{
    struct name name;
    bool may_be_clause = syntax_is(lexer, "PERIOD VECTOR");
    if (!syntax_read_name(lexer, &name))
        return false;
    if (may_be_clause && syntax_is(lexer, "FOR KEY INDEX"))
        return syntax_skip_item(lexer);

    struct column_slot *slot = layout_find_slot(layout, name.text);
    bool visible = true;
    while (!syntax_ends_item(lexer)) {
        visible = visible && !syntax_is(lexer, "INVISIBLE");
        bool has_default = slot && slot->is_needed && syntax_accept(lexer, "DEFAULT");
        if (has_default ? !read_default(lexer, slot) : !syntax_skip(lexer))
            return false;
    }
    if (slot)
        slot->is_defined = true;
    if (layout->all_columns.count == DUMP_COLUMNS_MAX)
        return REFUSE(lexer, "%s has more than %d columns: correct its CREATE TABLE", layout->name,
                      DUMP_COLUMNS_MAX);
    list_append(&layout->all_columns, slot);
    if (visible) /* An INSERT that names no columns has no value for an invisible one. */
        list_append(&layout->order, slot);
    return true;
}

static bool check_no_query(struct reader *reader, const struct table_layout *layout)
{
    return !syntax_is(&reader->lexer, "SELECT") ||
           statement_check_unwanted(reader, layout, "CREATE TABLE ... SELECT");
}

static bool read_columns(struct reader *reader, struct table_layout *layout)
{
    struct lexer *lexer = &reader->lexer;
    layout->order.count = 0;
    do {
        if (!check_no_query(reader, layout))
            return false;
        if (syntax_is(lexer, KEY_WORDS) ? !syntax_skip_item(lexer) : !read_column(lexer, layout))
            return false;
    } while (syntax_accept_symbol(lexer, ','));
    layout->is_defined = true;
    reader->settings_at_create = reader->settings;
    return syntax_expect_symbol(lexer, ')') &&
           layout_check_columns(layout, &lexer->input, reader->line);
}

static bool read_create_table(struct reader *reader)
{
    struct lexer *lexer = &reader->lexer;
    struct table_name name;
    bool if_not_exists = syntax_accept_all(lexer, "IF NOT EXISTS");
    if (!syntax_read_table_name(lexer, &name))
        return false;
    struct table_layout *layout = catalog_record(&reader->catalog, &name, reader->line);
    if (!layout || (if_not_exists && (layout->is_defined || layout->row_count > 0)))
        return true;
    if (!statement_check_empty(reader, layout, "CREATE TABLE"))
        return false;

    layout_reset(layout);
    bool has_list = syntax_accept_symbol(lexer, '(');
    if (syntax_is(lexer, "LIKE"))
        return statement_check_unwanted(reader, layout, "CREATE TABLE ... LIKE");
    if (has_list && !read_columns(reader, layout))
        return false;
    while (!syntax_ends_statement(lexer))
        if (!check_no_query(reader, layout) || !syntax_skip(lexer))
            return false;
    return true;
}

static bool changes_columns(struct lexer *lexer)
{
    if (syntax_accept(lexer, "ADD DROP RENAME ALTER"))
        return !syntax_is(lexer, KEY_WORDS);
    return syntax_is(lexer, "CHANGE MODIFY");
}

/* A change to the columns is refused only if rows follow it, because phpMyAdmin modifies the id
 * column after the rows. */
static bool read_alter_table(struct reader *reader)
{
    struct lexer *lexer = &reader->lexer;
    struct table_name name;
    syntax_accept_all(lexer, "IF EXISTS");
    if (!syntax_read_table_name(lexer, &name))
        return false;
    struct table_layout *layout = catalog_find(&reader->catalog, &name);
    for (bool more = layout != NULL; more; more = syntax_accept_symbol(lexer, ',')) {
        layout->is_altered |= changes_columns(lexer);
        if (!syntax_skip_item(lexer))
            return false;
    }
    return true;
}

bool statement_create(struct reader *reader)
{
    return read_object(reader, read_create_table);
}

bool statement_alter(struct reader *reader)
{
    return read_object(reader, read_alter_table);
}
