#include "recovery/dump/syntax.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

struct shown shown_of(struct span span)
{
    struct shown shown;
    struct text text = {0};
    text_add_printable(&text, span, (sizeof shown.text - 8) / 4);
    snprintf(shown.text, sizeof shown.text, "%s", text_string(&text));
    text_free(&text);
    return shown;
}

bool syntax_is(const struct lexer *lexer, const char *words)
{
    while (lexer->kind == TOKEN_WORD && *words) {
        size_t length = 0;
        while (words[length] > ' ')
            length++;
        if (length == lexer->length && strncasecmp(words, lexer->text, length) == 0)
            return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

bool syntax_is_name(const struct lexer *lexer)
{
    return lexer->kind == TOKEN_WORD || lexer->kind == TOKEN_NAME || lexer->kind == TOKEN_QUOTED;
}

bool syntax_is_string(const struct lexer *lexer)
{
    return lexer->kind == TOKEN_STRING || lexer->kind == TOKEN_QUOTED;
}

bool syntax_ends_statement(const struct lexer *lexer)
{
    return lexer->kind == TOKEN_DELIMITER || syntax_is_symbol(lexer, ';');
}

bool syntax_ends_item(const struct lexer *lexer)
{
    return syntax_is_symbol(lexer, ',') || syntax_is_symbol(lexer, ')') ||
           syntax_ends_statement(lexer);
}

bool syntax_accept(struct lexer *lexer, const char *words)
{
    if (!syntax_is(lexer, words))
        return false;
    lexer_next(lexer);
    return true;
}

bool syntax_accept_symbol(struct lexer *lexer, char symbol)
{
    if (!syntax_is_symbol(lexer, symbol))
        return false;
    lexer_next(lexer);
    return true;
}

bool syntax_accept_all(struct lexer *lexer, const char *words)
{
    bool any = false;
    while (syntax_accept(lexer, words))
        any = true;
    return any;
}

/* A token that touches the end of the input is most likely the start of a good one. */
void syntax_complain(struct lexer *lexer, const char *expected)
{
    struct input *input = &lexer->input;
    if (input_peek(input) == INPUT_END && !syntax_ends_statement(lexer))
        input_fail(input, input_line(input),
                   CUT_SHORT " inside a statement: " GET_A_WHOLE_COPY
                             ", or if this one is whole, end it with %s",
                   shown_of(span_of(lexer->delimiter)).text);
    else
        input_fail(input, input_line(input), "expected %s, but found %s: correct the line",
                   expected, shown_of(lexer_span(lexer)).text);
}

bool syntax_expect_symbol(struct lexer *lexer, char symbol)
{
    return syntax_accept_symbol(lexer, symbol) ||
           UNEXPECTED(lexer, ((const char[]){'"', symbol, '"', '\0'}));
}

bool syntax_read_name(struct lexer *lexer, struct name *name)
{
    if (!syntax_is_name(lexer) || strlen(lexer->text) != lexer->length)
        return UNEXPECTED(lexer, "a name");
    if (lexer->length > DUMP_NAME_MAX)
        return REFUSE(lexer, "a name is longer than %d bytes: correct the line", DUMP_NAME_MAX);
    memcpy(name->text, lexer->text, lexer->length + 1);
    lexer_next(lexer);
    return true;
}

bool syntax_read_table_name(struct lexer *lexer, struct table_name *name)
{
    name->database.text[0] = '\0';
    if (!syntax_read_name(lexer, &name->table))
        return false;
    if (!syntax_accept_symbol(lexer, '.'))
        return true;
    name->database = name->table;
    return syntax_read_name(lexer, &name->table);
}

/* Without this check, a lost semicolon would hide the rows after it in a skipped statement. */
static bool skip_token(struct lexer *lexer)
{
    bool may_start_rows = syntax_is(lexer, "INSERT REPLACE");
    lexer_next(lexer);
    if (may_start_rows && syntax_is(lexer, "INTO IGNORE"))
        return REFUSE(lexer, "an INSERT starts inside another statement: end that one first");
    return true;
}

bool syntax_skip(struct lexer *lexer)
{
    int depth = 0;
    do {
        depth += syntax_is_symbol(lexer, '(') - syntax_is_symbol(lexer, ')');
        if (lexer->kind == TOKEN_END || syntax_ends_statement(lexer) || depth < 0)
            return UNEXPECTED(lexer, depth > 0 ? "\")\"" : "the rest of the statement");
        if (depth > DUMP_NESTING_MAX)
            return REFUSE(lexer, "parentheses nest more than %d deep: simplify the statement",
                          DUMP_NESTING_MAX);
        if (!skip_token(lexer))
            return false;
    } while (depth > 0);
    return true;
}

bool syntax_skip_item(struct lexer *lexer)
{
    while (!syntax_ends_item(lexer))
        if (!syntax_skip(lexer))
            return false;
    return true;
}

bool syntax_skip_statement(struct lexer *lexer)
{
    while (!syntax_ends_statement(lexer))
        if (!syntax_skip(lexer))
            return false;
    return true;
}
