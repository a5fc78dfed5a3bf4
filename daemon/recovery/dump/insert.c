/* Reads the rows of INSERT and REPLACE statements, and passes them to the request's `take`. */
#include "recovery/dump/parser.h"

/* The assignments of ON DUPLICATE KEY UPDATE are not part of the row. */
static bool ends_value(const struct lexer *lexer)
{
    return syntax_ends_item(lexer) || syntax_is(lexer, "ON AS");
}

static bool skip_value(struct lexer *lexer)
{
    while (!ends_value(lexer))
        if (!syntax_skip(lexer))
            return false;
    return true;
}

/* Reads the value of a column that is not needed, so an expression is no error. mydumper writes
 * JSON as CONVERT('...' USING UTF8MB4). */
static bool read_other_value(struct lexer *lexer, struct literal *value)
{
    bool in_call = syntax_accept(lexer, "CONVERT") && syntax_accept_symbol(lexer, '(');
    if (!syntax_read_literal(lexer, value))
        return false;
    bool is_plain = !in_call || (syntax_accept(lexer, "USING") && syntax_accept(lexer, "UTF8MB4"));
    while (in_call && !syntax_accept_symbol(lexer, ')'))
        if (!syntax_skip(lexer))
            return false;
    if ((!is_plain || !ends_value(lexer)) && value->kind != LITERAL_TOO_LONG)
        value->kind = LITERAL_EXPRESSION;
    return skip_value(lexer);
}

static bool read_value(struct lexer *lexer, const struct table_layout *layout,
                       struct column_slot *slot)
{
    if (syntax_ends_item(lexer))
        return UNEXPECTED(lexer, "a value");
    if (!slot)
        return syntax_skip_item(lexer);
    if (!slot->is_needed)
        return read_other_value(lexer, &slot->value);
    if (!syntax_read_literal(lexer, &slot->value) || !slot_check_length(lexer, slot, &slot->value))
        return false;
    if (slot->value.kind != LITERAL_EXPRESSION && ends_value(lexer))
        return true;
    uint64_t line = input_line(&lexer->input);
    if (syntax_skip_item(lexer)) /* If this fails, the "expression" was a truncated value. */
        input_fail(&lexer->input, line,
                   "%s.%s is given as an expression, which only a server can work out: "
                   "write its value, or " LOAD_AND_DUMP_AGAIN,
                   layout->name, slot->name);
    return false;
}

static struct span value_of(const struct column_slot *slot, const struct dump_column *column)
{
    const struct literal *literal =
        slot->value.kind == LITERAL_NONE ? &slot->default_value : &slot->value;
    if (literal->kind == LITERAL_BYTES)
        return (struct span){literal->bytes, literal->length};
    if (literal->kind == LITERAL_NULL || !column->fallback)
        return (struct span){0};
    return span_of(column->fallback);
}

bool reader_emit_row(struct reader *reader, struct table_layout *layout, uint64_t line)
{
    const struct dump_request *request = reader->request;
    struct dump_row row = {.charset =
                               reader->lexer.input.is_utf16 ? DUMP_UTF8 : reader->charset.text,
                           .has_zone = reader->settings.has_zone,
                           .zone_minutes = reader->settings.zone_minutes,
                           .path = reader->lexer.input.path,
                           .line = line};
    layout->row_count++;
    for (size_t i = 0; i < layout->consumers.count; i++) {
        struct consumer *consumer = layout->consumers.items[i];
        for (size_t j = 0; j < consumer->slots.count; j++)
            consumer->values[j] =
                value_of(consumer->slots.items[j], consumer->table->wanted.items[j]);
        row.table = consumer->table;
        row.values = consumer->values;
        row.others = &consumer->others;
        if (!request->take(request->context, &row, reader->error))
            return false;
    }
    for (size_t i = 0; i < layout->slots.count; i++) {
        struct column_slot *slot = layout->slots.items[i];
        slot->value.kind = LITERAL_NONE;
    }
    return true;
}

static bool check_count(struct lexer *lexer, size_t count)
{
    if (count >= DUMP_COLUMNS_MAX)
        return REFUSE(lexer, "there are more than %d columns: correct the line", DUMP_COLUMNS_MAX);
    return true;
}

static const char *describe_order(const struct table_layout *layout, const struct list *order)
{
    if (order != &layout->order)
        return "the INSERT";
    return layout->is_defined ? "its CREATE TABLE" : "the live table";
}

static bool read_row(struct reader *reader, struct table_layout *layout, const struct list *order)
{
    struct lexer *lexer = &reader->lexer;
    uint64_t line = input_line(&lexer->input);
    syntax_accept(lexer, "ROW");
    if (!syntax_expect_symbol(lexer, '('))
        return false;
    size_t count = 0;
    for (bool more = !syntax_is_symbol(lexer, ')'); more; count++) {
        struct column_slot *slot = count < order->count ? order->items[count] : NULL;
        if (!check_count(lexer, count) || !read_value(lexer, layout, slot))
            return false;
        more = syntax_accept_symbol(lexer, ',');
    }
    if (!syntax_expect_symbol(lexer, ')'))
        return false;
    if (count != order->count)
        input_fail(&lexer->input, line,
                   "a row of %s has %zu values, but %s has %zu columns: correct the row, or name "
                   "its columns in the INSERT",
                   layout->name, count, describe_order(layout, order), order->count);
    return !lexer->input.failed && reader_emit_row(reader, layout, line);
}

/* Accepts a clause after the rows, such as ON DUPLICATE KEY UPDATE. It is ignored, since it only
 * says what a server does with a duplicate. */
static bool check_trailing_clause(struct lexer *lexer)
{
    return syntax_ends_statement(lexer) || syntax_is(lexer, "ON AS RETURNING") ||
           UNEXPECTED(lexer, "\",\" or the end of the INSERT");
}

static bool read_rows(struct reader *reader, struct table_layout *layout, const struct list *order)
{
    do {
        if (!read_row(reader, layout, order))
            return false;
    } while (syntax_accept_symbol(&reader->lexer, ','));
    return check_trailing_clause(&reader->lexer);
}

/* A column may be written as table.column. */
static bool read_column(struct lexer *lexer, const struct table_layout *layout,
                        struct column_slot **slot)
{
    struct name name;
    do {
        if (!syntax_read_name(lexer, &name))
            return false;
    } while (syntax_accept_symbol(lexer, '.'));
    *slot = layout_find_slot(layout, name.text);
    return true;
}

static bool read_assignments(struct reader *reader, struct table_layout *layout)
{
    struct lexer *lexer = &reader->lexer;
    do {
        struct column_slot *slot = NULL;
        if (!read_column(lexer, layout, &slot) || !syntax_expect_symbol(lexer, '='))
            return false;
        if (slot ? !read_value(lexer, layout, slot) : !skip_value(lexer))
            return false;
    } while (syntax_accept_symbol(lexer, ','));
    return check_trailing_clause(lexer) && reader_emit_row(reader, layout, reader->line);
}

static bool check_no_query(struct reader *reader, const struct table_layout *layout)
{
    if (syntax_is(&reader->lexer, "SELECT TABLE WITH") || syntax_is_symbol(&reader->lexer, '('))
        return statement_check_unwanted(reader, layout, "INSERT ... SELECT");
    return true;
}

static bool read_column_list(struct reader *reader, const struct table_layout *layout)
{
    struct lexer *lexer = &reader->lexer;
    reader->named_order.count = 0;
    if (!check_no_query(reader, layout))
        return false;
    do {
        struct column_slot *slot = NULL;
        if (!check_count(lexer, reader->named_order.count) || !read_column(lexer, layout, &slot))
            return false;
        list_append(&reader->named_order, slot);
    } while (syntax_accept_symbol(lexer, ','));
    return syntax_expect_symbol(lexer, ')');
}

static bool read_into(struct reader *reader, struct table_layout *layout)
{
    struct lexer *lexer = &reader->lexer;
    if (layout->is_altered)
        return REFUSE_STATEMENT(
            reader, "an ALTER TABLE has changed the columns of %s: " LOAD_AND_DUMP_AGAIN,
            layout->name);
    if (syntax_accept(lexer, "PARTITION") && !syntax_skip(lexer))
        return false;
    if (syntax_accept(lexer, "SET"))
        return read_assignments(reader, layout);

    bool names_columns = syntax_accept_symbol(lexer, '(') && !syntax_accept_symbol(lexer, ')');
    if ((names_columns && !read_column_list(reader, layout)) || !check_no_query(reader, layout))
        return false;
    if (!syntax_accept(lexer, "VALUES VALUE"))
        return UNEXPECTED(lexer, "VALUES");
    return read_rows(reader, layout, names_columns ? &reader->named_order : &layout->order);
}

bool statement_insert(struct reader *reader)
{
    struct table_name name;
    syntax_accept_all(&reader->lexer, "INTO IGNORE LOW_PRIORITY HIGH_PRIORITY DELAYED");
    if (!syntax_read_table_name(&reader->lexer, &name))
        return false;
    struct table_layout *layout = catalog_record(&reader->catalog, &name, reader->line);
    return !layout || read_into(reader, layout);
}
