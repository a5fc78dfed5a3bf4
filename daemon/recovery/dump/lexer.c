#include "recovery/dump/lexer.h"

#include "recovery/dump/blanks.h"

#include <inttypes.h>
#include <string.h>

static bool is_digit(int c)
{
    return c >= '0' && c <= '9';
}

static bool is_word_byte(int c)
{
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
           c == '$' || c >= 0x80;
}

static bool at_delimiter(const struct lexer *lexer)
{
    const char *at = lexer->input.at;
    return *at == lexer->delimiter[0] &&
           strncmp(at, lexer->delimiter, strlen(lexer->delimiter)) == 0;
}

/* Adds the next bytes, which must fit, to the token. */
static void keep(struct lexer *lexer, size_t count)
{
    memcpy(lexer->text + lexer->length, lexer->input.at, count);
    lexer->length += count;
    lexer->input.at += count;
}

/* A delimiter needs no space before it, as in END$$. */
static bool word_goes_on(struct lexer *lexer)
{
    return is_word_byte(input_peek(&lexer->input)) && !at_delimiter(lexer);
}

static void scan_word(struct lexer *lexer)
{
    while (lexer->length < TOKEN_MAX && word_goes_on(lexer))
        keep(lexer, 1);
    lexer->is_partial = word_goes_on(lexer);
}

/* Stays within what input_peek has made readable. A longer run of digits counts as a word. */
static size_t skip_digits(const char *text, size_t length)
{
    while (length < INPUT_AHEAD / 2 && is_digit(text[length]))
        length++;
    return length;
}

/* A name may start with digits too. */
static void scan_number_or_word(struct lexer *lexer)
{
    const char *at = lexer->input.at;
    size_t length = skip_digits(at, 0);
    if (at[length] == '.')
        length = skip_digits(at, length + 1);
    if (at[length] == 'e' || at[length] == 'E') {
        size_t exponent = length + 1 + (at[length + 1] == '-' || at[length + 1] == '+');
        if (is_digit(at[exponent]))
            length = skip_digits(at, exponent);
    }
    keep(lexer, length);
    scan_word(lexer);
    lexer->kind = lexer->length == length ? TOKEN_NUMBER : TOKEN_WORD;
}

static char unescape(char c)
{
    static const char letters[] = "0bnrtZ";
    static const char bytes[] = "\0\b\n\r\t\x1A";
    const char *letter = memchr(letters, c, sizeof letters - 1);
    return *(letter ? &bytes[letter - letters] : &c);
}

static int quote_of(enum token_kind kind)
{
    if (kind == TOKEN_NAME)
        return '`';
    return kind == TOKEN_STRING ? '\'' : '"';
}

/* Reads on from inside the quotes, until they close or the token's text is full. */
static void scan_quoted(struct lexer *lexer)
{
    struct input *input = &lexer->input;
    int quote = quote_of(lexer->kind);
    bool has_escapes = lexer->kind != TOKEN_NAME && !lexer->backslash_is_plain;
    lexer->is_partial = false;
    for (int c; (c = input_peek(input)) != INPUT_END;) {
        const char *at = input->at;
        if (c == quote && at[1] != quote) {
            input->at++;
            return;
        }
        if (lexer->length + 2 > TOKEN_MAX) {
            lexer->is_partial = true;
            return;
        }
        bool escapes = c == '\\' && has_escapes && at + 1 < input->end;
        if (c != quote && !escapes) {
            keep(lexer, 1);
        } else if (at[1] == '%' || at[1] == '_') {
            keep(lexer, 2); /* They keep their backslash, for LIKE. */
        } else {
            lexer->text[lexer->length++] = unescape(at[1]);
            input->at += 2;
        }
    }
    input_fail(input, input_line(input),
               CUT_SHORT " inside the quotes that open on line %" PRIu64 ": " GET_A_WHOLE_COPY,
               lexer->quote_line);
}

static void open_quote(struct lexer *lexer, enum token_kind kind)
{
    lexer->kind = kind;
    lexer->quote_line = input_line(&lexer->input);
    lexer->input.at++;
    scan_quoted(lexer);
}

static void scan_symbol(struct lexer *lexer, int c)
{
    lexer->kind = TOKEN_SYMBOL;
    keep(lexer, 1);
    if (c < ' ')
        input_fail(&lexer->input, input_line(&lexer->input),
                   "the byte 0x%02x is not SQL: give a dump as text, and if it is UTF-16, with a "
                   "byte order mark",
                   (unsigned)c);
}

static void scan_token(struct lexer *lexer, int c)
{
    if (c == INPUT_END) {
        lexer->kind = TOKEN_END;
    } else if (at_delimiter(lexer)) {
        lexer->kind = TOKEN_DELIMITER;
        keep(lexer, strlen(lexer->delimiter));
    } else if (is_digit(c)) {
        scan_number_or_word(lexer);
    } else if (is_word_byte(c)) {
        lexer->kind = TOKEN_WORD;
        scan_word(lexer);
    } else if (c == '\'') {
        open_quote(lexer, TOKEN_STRING);
    } else if (c == '"') {
        open_quote(lexer, TOKEN_QUOTED);
    } else if (c == '`') {
        open_quote(lexer, TOKEN_NAME);
    } else {
        scan_symbol(lexer, c);
    }
}

/* Left until now, so that a value that is too long is refused without being read to its end. */
static void skip_rest_of_token(struct lexer *lexer)
{
    while (lexer->is_partial) {
        lexer->length = 0;
        if (lexer->kind == TOKEN_WORD)
            scan_word(lexer);
        else
            scan_quoted(lexer);
    }
}

void lexer_next(struct lexer *lexer)
{
    skip_rest_of_token(lexer);
    lexer->length = 0;
    scan_token(lexer, blanks_skip(lexer));
    if (lexer->input.failed) {
        lexer->kind = TOKEN_END;
        lexer->length = 0;
    }
    lexer->text[lexer->length] = '\0';
}

bool lexer_change_delimiter(struct lexer *lexer)
{
    struct input *input = &lexer->input;
    for (int c; (c = input_peek(input)) == ' ' || c == '\t';)
        input->at++;
    const char *start = input->at;
    size_t length = strcspn(start, " \t\r\n");
    if (length > 2 && strchr("'\"`", start[0]) && start[length - 1] == start[0]) {
        start++;
        length -= 2;
    }
    if (length == 0 || length > DELIMITER_MAX)
        return REFUSE(lexer, "DELIMITER needs 1 to %d bytes after it: correct the line",
                      DELIMITER_MAX);
    memcpy(lexer->delimiter, start, length);
    lexer->delimiter[length] = '\0';
    blanks_skip_line(input);
    lexer->kind = TOKEN_DELIMITER;
    return true;
}
