/* INSERT and REPLACE, which is where the rows are. */
#include "recovery/dump/statements.h"

static bool read_value(struct lexer *lexer, const struct shape *shape, struct cell *cell)
{
    if (syntax_ends_item(lexer))
        return UNEXPECTED(lexer, "a value");
    if (!cell)
        return syntax_skip_item(lexer);
    if (!literal_read(lexer, &cell->value))
        return false;
    bool stands_alone = syntax_ends_item(lexer) || syntax_is(lexer, "ON AS");
    if (cell->value.kind != LITERAL_EXPRESSION && stands_alone)
        return true;
    uint64_t line = input_line(&lexer->input);
    if (syntax_skip_item(lexer)) /* or else the "expression" is a value that was cut short */
        input_fail(&lexer->input, line,
                   "%s.%s is given as an expression, which only a server can work out: "
                   "write its value, or " LOAD_AND_DUMP_AGAIN,
                   shape->name, cell->name);
    return false;
}

static bool hand_over(struct reader *reader, struct shape *shape, uint64_t line)
{
    struct dump_row row = {
        .has_zone = reader->modes.has_zone,
        .zone_minutes = reader->modes.zone_minutes,
        .line = line,
    };
    return shape_hand_over(shape, reader->request, row, reader->lexer.input.error);
}

static bool check_count(struct lexer *lexer, size_t count)
{
    if (count >= DUMP_COLUMNS_MAX)
        return REFUSE(lexer, "there are more than %d columns: correct the line", DUMP_COLUMNS_MAX);
    return true;
}

static const char *source_of(const struct shape *shape, const struct list *order)
{
    if (order != &shape->order)
        return "the INSERT";
    return shape->is_defined ? "its CREATE TABLE" : "the live table";
}

static bool read_row(struct reader *reader, struct shape *shape, const struct list *order)
{
    struct lexer *lexer = &reader->lexer;
    uint64_t line = input_line(&lexer->input);
    syntax_accept(lexer, "ROW");
    if (!syntax_expect_symbol(lexer, '('))
        return false;
    size_t count = 0;
    for (bool more = !syntax_is_symbol(lexer, ')'); more; count++) {
        struct cell *cell = count < order->count ? order->items[count] : NULL;
        if (!check_count(lexer, count) || !read_value(lexer, shape, cell))
            return false;
        more = syntax_accept_symbol(lexer, ',');
    }
    if (!syntax_expect_symbol(lexer, ')'))
        return false;
    if (count != order->count)
        input_fail(&lexer->input, line,
                   "a row of %s has %zu values, but %s has %zu columns: correct the row, or name "
                   "its columns in the INSERT",
                   shape->name, count, source_of(shape, order), order->count);
    return !lexer->input.failed && hand_over(reader, shape, line);
}

/* The row's own values stand: a tail only says what a server does with a duplicate. */
static bool check_tail(struct lexer *lexer)
{
    return syntax_ends_statement(lexer) || syntax_is(lexer, "ON AS RETURNING") ||
           UNEXPECTED(lexer, "\",\" or the end of the INSERT");
}

static bool read_rows(struct reader *reader, struct shape *shape, const struct list *order)
{
    do {
        if (!read_row(reader, shape, order))
            return false;
    } while (syntax_accept_symbol(&reader->lexer, ','));
    return check_tail(&reader->lexer);
}

/* A column may be written as table.column. */
static bool read_column(struct lexer *lexer, const struct shape *shape, struct cell **cell)
{
    struct name name;
    do {
        if (!syntax_read_name(lexer, &name))
            return false;
    } while (syntax_accept_symbol(lexer, '.'));
    *cell = shape_find_cell(shape, name.text);
    return true;
}

static bool read_assignments(struct reader *reader, struct shape *shape)
{
    struct lexer *lexer = &reader->lexer;
    do {
        struct cell *cell = NULL;
        if (!read_column(lexer, shape, &cell) || !syntax_expect_symbol(lexer, '='))
            return false;
        if (cell && !read_value(lexer, shape, cell))
            return false;
        /* Unlike syntax_skip_item, this stops before a tail, whose commas are not ours. */
        while (!syntax_ends_item(lexer) && !syntax_is(lexer, "ON AS"))
            if (!syntax_skip(lexer))
                return false;
    } while (syntax_accept_symbol(lexer, ','));
    return check_tail(lexer) && hand_over(reader, shape, reader->line);
}

static bool check_no_query(struct reader *reader, const struct shape *shape)
{
    if (syntax_is(&reader->lexer, "SELECT TABLE WITH") || syntax_is_symbol(&reader->lexer, '('))
        return statement_check_unwanted(reader, shape, "INSERT ... SELECT");
    return true;
}

static bool read_column_list(struct reader *reader, const struct shape *shape)
{
    struct lexer *lexer = &reader->lexer;
    reader->named_order.count = 0;
    if (!check_no_query(reader, shape))
        return false;
    do {
        struct cell *cell = NULL;
        if (!check_count(lexer, reader->named_order.count) || !read_column(lexer, shape, &cell))
            return false;
        list_append(&reader->named_order, cell);
    } while (syntax_accept_symbol(lexer, ','));
    return syntax_expect_symbol(lexer, ')');
}

static bool read_into(struct reader *reader, struct shape *shape)
{
    struct lexer *lexer = &reader->lexer;
    if (shape->is_altered)
        return REFUSE_STATEMENT(
            reader, "an ALTER TABLE has changed the columns of %s: " LOAD_AND_DUMP_AGAIN,
            shape->name);
    if (syntax_accept(lexer, "PARTITION") && !syntax_skip(lexer))
        return false;
    if (syntax_accept(lexer, "SET"))
        return read_assignments(reader, shape);

    bool names_columns = syntax_accept_symbol(lexer, '(') && !syntax_accept_symbol(lexer, ')');
    if ((names_columns && !read_column_list(reader, shape)) || !check_no_query(reader, shape))
        return false;
    if (!syntax_accept(lexer, "VALUES VALUE"))
        return UNEXPECTED(lexer, "VALUES");
    return read_rows(reader, shape, names_columns ? &reader->named_order : &shape->order);
}

bool statement_insert(struct reader *reader)
{
    struct table_name name;
    syntax_accept_all(&reader->lexer, "INTO IGNORE LOW_PRIORITY HIGH_PRIORITY DELAYED");
    if (!syntax_read_table_name(&reader->lexer, &name))
        return false;
    struct shape *shape = catalog_enter(&reader->catalog, &name, reader->line);
    return !shape || read_into(reader, shape);
}
