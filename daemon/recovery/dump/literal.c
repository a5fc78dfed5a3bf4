#include "recovery/dump/literal.h"

#include "recovery/dump/syntax.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool check_length(struct lexer *lexer, size_t length)
{
    if (length > DUMP_VALUE_MAX || lexer->is_partial)
        return REFUSE(lexer, "a value is longer than %d bytes: correct or remove the row",
                      DUMP_VALUE_MAX);
    return true;
}

/* The last step for every literal that has bytes. */
static bool finish(struct lexer *lexer, struct literal *literal, size_t length)
{
    literal->kind = LITERAL_BYTES;
    literal->length = length;
    literal->bytes[length] = '\0';
    lexer_next(lexer);
    return true;
}

/* Copies the token after the `start` bytes that are there. */
static bool read_text(struct lexer *lexer, struct literal *literal, size_t start)
{
    if (!check_length(lexer, start + lexer->length))
        return false;
    memcpy(literal->bytes + start, lexer->text, lexer->length);
    return finish(lexer, literal, start + lexer->length);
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
    if (!check_length(lexer, length))
        return false;
    if (strspn(digit, "0123456789abcdefABCDEF") != count)
        return UNEXPECTED(lexer, "hex digits");
    for (size_t i = 0; i < length; i++) {
        int high = i == 0 && count % 2 == 1 ? 0 : hex_value(*digit++);
        literal->bytes[i] = (char)(high * 16 + hex_value(*digit++));
    }
    return finish(lexer, literal, length);
}

static bool read_bits(struct lexer *lexer, struct literal *literal, size_t start)
{
    size_t count = lexer->length - start;
    if (count > 64 || strspn(lexer->text + start, "01") != count)
        return UNEXPECTED(lexer, "at most 64 bits");
    uint64_t number = 0;
    for (size_t i = start; i < lexer->length; i++)
        number = number << 1 | (lexer->text[i] == '1');
    int length = snprintf(literal->bytes, sizeof literal->bytes, "%" PRIu64, number);
    return finish(lexer, literal, (size_t)length);
}

static bool read_signed(struct lexer *lexer, struct literal *literal)
{
    bool negative = syntax_is_symbol(lexer, '-');
    lexer_next(lexer);
    literal->bytes[0] = '-';
    return lexer->kind != TOKEN_NUMBER || read_text(lexer, literal, negative ? 1 : 0);
}

static bool read_word(struct lexer *lexer, struct literal *literal)
{
    if (strncmp(lexer->text, "0x", 2) == 0)
        return read_hex(lexer, literal, 2);
    if (strncmp(lexer->text, "0b", 2) == 0)
        return read_bits(lexer, literal, 2);
    if (syntax_is(lexer, "TRUE FALSE")) {
        literal->bytes[0] = syntax_is(lexer, "TRUE") ? '1' : '0';
        return finish(lexer, literal, 1);
    }
    if (syntax_accept(lexer, "X"))
        return lexer->kind != TOKEN_STRING || read_hex(lexer, literal, 0);
    if (syntax_accept(lexer, "B"))
        return lexer->kind != TOKEN_STRING || read_bits(lexer, literal, 0);
    if (syntax_accept(lexer, "NULL"))
        literal->kind = LITERAL_NULL;
    else if (syntax_accept(lexer, "DEFAULT"))
        literal->kind = LITERAL_NONE;
    return true;
}

/* As in _binary '...', N'...' and TIMESTAMP '...', none of which changes the bytes. */
static bool is_introducer(const struct lexer *lexer)
{
    return lexer->kind == TOKEN_WORD &&
           (lexer->text[0] == '_' || syntax_is(lexer, "N DATE TIME TIMESTAMP"));
}

bool literal_read(struct lexer *lexer, struct literal *literal)
{
    literal->kind = LITERAL_EXPRESSION;
    if (is_introducer(lexer))
        lexer_next(lexer);
    if (lexer->kind == TOKEN_NUMBER || syntax_is_string(lexer))
        return read_text(lexer, literal, 0);
    if (syntax_is_symbol(lexer, '-') || syntax_is_symbol(lexer, '+'))
        return read_signed(lexer, literal);
    return lexer->kind != TOKEN_WORD || read_word(lexer, literal);
}
