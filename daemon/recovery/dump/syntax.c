/* Recognises the small parts of a statement: keywords (in any case), names, literal values, and
 * stretches to skip. */
#include "recovery/dump/tokens.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

struct printable printable_of(struct span span)
{
    struct printable printable;
    struct text text = {0};
    text_add_printable(&text, span, (sizeof printable.text - 8) / 4);
    snprintf(printable.text, sizeof printable.text, "%s", text_string(&text));
    text_free(&text);
    return printable;
}

struct name name_of(struct span span)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "%.*s", (int)span.length, span.bytes);
    return name;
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
    return lexer->kind == TOKEN_WORD || lexer->kind == TOKEN_NAME ||
           (lexer->kind == TOKEN_STRING && lexer->quote == '"');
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

static bool advance_if(struct lexer *lexer, bool matches)
{
    if (matches)
        lexer_next(lexer);
    return matches;
}

bool syntax_accept(struct lexer *lexer, const char *words)
{
    return advance_if(lexer, syntax_is(lexer, words));
}

bool syntax_accept_symbol(struct lexer *lexer, char symbol)
{
    return advance_if(lexer, syntax_is_symbol(lexer, symbol));
}

bool syntax_accept_all(struct lexer *lexer, const char *words)
{
    bool any = false;
    while (syntax_accept(lexer, words))
        any = true;
    return any;
}

/* A bad token at the very end of the input is most likely a good one that was cut short. */
void syntax_fail_expected(struct lexer *lexer, const char *expected)
{
    struct input *input = &lexer->input;
    if (input_peek(input) == INPUT_END && !syntax_ends_statement(lexer))
        INPUT_FAIL_HERE(input,
                        CUT_SHORT " inside a statement: " GET_A_WHOLE_COPY
                                  ", or if this one is whole, end it with %s",
                        printable_of(span_of(lexer->delimiter)).text);
    else
        INPUT_FAIL_HERE(input, "expected %s, but found %s: correct the line", expected,
                        printable_of(lexer_span(lexer)).text);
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

static bool is_too_long(const struct lexer *lexer, struct literal *literal, size_t length)
{
    if (length > DUMP_VALUE_MAX || lexer->is_partial)
        literal->kind = LITERAL_TOO_LONG;
    return literal->kind == LITERAL_TOO_LONG;
}

/* Marks the literal as `length` bytes long, and consumes its token. */
static bool finish_literal(struct lexer *lexer, struct literal *literal, size_t length)
{
    literal->kind = LITERAL_BYTES;
    literal->length = length;
    literal->bytes[length] = '\0';
    lexer_next(lexer);
    return true;
}

/* Appends the token to the first `start` bytes of the literal. */
static bool read_text(struct lexer *lexer, struct literal *literal, size_t start)
{
    if (is_too_long(lexer, literal, start + lexer->length))
        return true;
    literal->is_number = lexer->kind == TOKEN_NUMBER;
    memcpy(literal->bytes + start, lexer->text, lexer->length);
    return finish_literal(lexer, literal, start + lexer->length);
}

static int hex_value(char digit)
{
    return digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10;
}

/* The digits start at `start` in the token. An odd number of them has a zero in front. */
static bool read_hex(struct lexer *lexer, struct literal *literal, size_t start)
{
    const char *digit = lexer->text + start;
    size_t count = lexer->length - start;
    size_t length = (count + 1) / 2;
    if (is_too_long(lexer, literal, length))
        return true;
    if (strspn(digit, "0123456789abcdefABCDEF") != count)
        return UNEXPECTED(lexer, "hex digits");
    for (size_t i = 0; i < length; i++) {
        int high = i == 0 && count % 2 == 1 ? 0 : hex_value(*digit++);
        literal->bytes[i] = (char)(high * 16 + hex_value(*digit++));
    }
    return finish_literal(lexer, literal, length);
}

static bool read_bits(struct lexer *lexer, struct literal *literal, size_t start)
{
    size_t count = lexer->length - start;
    if (count > 64 || strspn(lexer->text + start, "01") != count)
        return UNEXPECTED(lexer, "at most 64 bits");
    uint64_t number = 0;
    for (size_t i = start; i < lexer->length; i++)
        number = number << 1 | (lexer->text[i] == '1');
    literal->is_number = true;
    int length = snprintf(literal->bytes, sizeof literal->bytes, "%" PRIu64, number);
    return finish_literal(lexer, literal, (size_t)length);
}

static bool read_signed(struct lexer *lexer, struct literal *literal)
{
    bool negative = syntax_is_symbol(lexer, '-');
    lexer_next(lexer);
    literal->bytes[0] = '-';
    return lexer->kind != TOKEN_NUMBER || read_text(lexer, literal, negative ? 1 : 0);
}

static bool is_single_quoted(const struct lexer *lexer)
{
    return lexer->kind == TOKEN_STRING && lexer->quote == '\'';
}

static bool read_word(struct lexer *lexer, struct literal *literal)
{
    if (strncmp(lexer->text, "0x", 2) == 0)
        return read_hex(lexer, literal, 2);
    if (strncmp(lexer->text, "0b", 2) == 0)
        return read_bits(lexer, literal, 2);
    if (syntax_is(lexer, "TRUE FALSE")) {
        literal->bytes[0] = syntax_is(lexer, "TRUE") ? '1' : '0';
        literal->is_number = true;
        return finish_literal(lexer, literal, 1);
    }
    if (syntax_accept(lexer, "X"))
        return !is_single_quoted(lexer) || read_hex(lexer, literal, 0);
    if (syntax_accept(lexer, "B"))
        return !is_single_quoted(lexer) || read_bits(lexer, literal, 0);
    if (syntax_accept(lexer, "NULL"))
        literal->kind = LITERAL_NULL;
    else if (syntax_accept(lexer, "DEFAULT"))
        literal->kind = LITERAL_NONE;
    return true;
}

/* Whether the token is a prefix as in _binary '...', N'...' or TIMESTAMP '...'. None of them
 * changes the bytes. */
static bool is_introducer(const struct lexer *lexer)
{
    return lexer->kind == TOKEN_WORD &&
           (lexer->text[0] == '_' || syntax_is(lexer, "N DATE TIME TIMESTAMP"));
}

bool syntax_read_literal(struct lexer *lexer, struct literal *literal)
{
    literal->kind = LITERAL_EXPRESSION;
    literal->is_number = false;
    if (is_introducer(lexer))
        lexer_next(lexer);
    if (lexer->kind == TOKEN_NUMBER || lexer->kind == TOKEN_STRING)
        return read_text(lexer, literal, 0);
    if (syntax_is_symbol(lexer, '-') || syntax_is_symbol(lexer, '+'))
        return read_signed(lexer, literal);
    return lexer->kind != TOKEN_WORD || read_word(lexer, literal);
}
