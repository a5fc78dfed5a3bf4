/* Splits a dump into tokens as the mysql client and the server would, and skips white space and
 * comments. Only one token is in memory at a time, and only the start of a long one. The text of a
 * versioned comment (one that starts with "!" and a version) counts as SQL. */
#include "recovery/dump/tokens.h"

#include <inttypes.h>
#include <string.h>

static void skip_line(struct input *input)
{
    for (int c; (c = input_peek(input)) != INPUT_END && c != '\n' && c != '\r';)
        input->at++;
}

/* Inside a statement, 1--1 is arithmetic. Between statements, a row of dashes is a comment. */
static bool skip_dash_comment(struct lexer *lexer)
{
    const char *at = lexer->input.at;
    bool between_statements = lexer->kind == TOKEN_DELIMITER;
    if (at[1] != '-' || (!between_statements && (unsigned char)at[2] > ' '))
        return false;
    if (between_statements) {
        size_t length = 0;
        while (length < INPUT_AHEAD && at[length] && at[length] != '\n' && at[length] != '\r')
            length++;
        lexer->on_comment(lexer->context, (struct span){at, length});
    }
    skip_line(&lexer->input);
    return true;
}

static void skip_to_comment_end(struct input *input)
{
    uint64_t line = input_line(input);
    for (; input_peek(input) != INPUT_END; input->at++)
        if (input_skip(input, "*/"))
            return;
    INPUT_FAIL_HERE(
        input, CUT_SHORT " inside the comment that starts on line %" PRIu64 ": " GET_A_WHOLE_COPY,
        line);
}

/* Skips a plain comment, or just the opening of a versioned one. MariaDB's "enable the sandbox
 * mode" comment has the version 999999, which no server reaches, and holds no SQL. */
static bool skip_block_comment(struct lexer *lexer)
{
    struct input *input = &lexer->input;
    if (!input_skip(input, "/*"))
        return false;
    bool versioned = input_skip(input, "!") || input_skip(input, "M!");
    if (!versioned || input_skip(input, "99999")) {
        skip_to_comment_end(input);
        return true;
    }
    size_t digits = strspn(input->at, "0123456789");
    input->at += digits < 5 ? 0 : MIN(digits, 6);
    lexer->in_versioned_comment = true;
    return true;
}

static bool skip_space_or_comment(struct lexer *lexer, int c)
{
    switch (c) {
    case '#':
        skip_line(&lexer->input);
        return true;
    case '-':
        return skip_dash_comment(lexer);
    case '/':
        return skip_block_comment(lexer);
    case '*':
        if (!lexer->in_versioned_comment || !input_skip(&lexer->input, "*/"))
            return false;
        lexer->in_versioned_comment = false;
        return true;
    case 0xEF: /* a byte order mark, which concatenated files have in the middle too */
        return input_skip(&lexer->input, BYTE_ORDER_MARK);
    default:
        if (c != ' ' && (c < '\t' || c > '\r'))
            return false;
        lexer->input.at++;
        return true;
    }
}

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

/* Moves the next `count` bytes into the token. The caller ensures that they fit. */
static void append_to_token(struct lexer *lexer, size_t count)
{
    memcpy(lexer->text + lexer->length, lexer->input.at, count);
    lexer->length += count;
    lexer->input.at += count;
}

/* A delimiter needs no space before it, as in END$$. */
static bool word_continues(struct lexer *lexer)
{
    return is_word_byte(input_peek(&lexer->input)) && !at_delimiter(lexer);
}

static void scan_word(struct lexer *lexer)
{
    while (lexer->length < TOKEN_MAX && word_continues(lexer))
        append_to_token(lexer, 1);
    lexer->is_partial = word_continues(lexer);
}

/* Returns the offset after the digits that start at `length`. It stays within the bytes that
 * input_peek has made readable, so a longer run of digits counts as a word. */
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
    append_to_token(lexer, length);
    scan_word(lexer);
    lexer->kind = lexer->length == length ? TOKEN_NUMBER : TOKEN_WORD;
}

char lexer_unescape(char c)
{
    static const char letters[] = "0bnrtZ";
    static const char bytes[] = "\0\b\n\r\t\x1A";
    const char *letter = memchr(letters, c, sizeof letters - 1);
    return *(letter ? &bytes[letter - letters] : &c);
}

/* Reads on from inside the quotes, until they close or the token's text is full. */
static void scan_quoted(struct lexer *lexer)
{
    struct input *input = &lexer->input;
    int quote = lexer->quote;
    bool has_escapes = lexer->kind != TOKEN_NAME && !lexer->no_backslash_escapes;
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
            append_to_token(lexer, 1);
        } else if (at[1] == '%' || at[1] == '_') {
            append_to_token(lexer,
                            2); /* MySQL keeps the backslash before % and _, for LIKE patterns. */
        } else {
            lexer->text[lexer->length++] = lexer_unescape(at[1]);
            input->at += 2;
        }
    }
    INPUT_FAIL_HERE(input,
                    CUT_SHORT " inside the quotes that open on line %" PRIu64 ": " GET_A_WHOLE_COPY,
                    lexer->quote_line);
}

static void scan_symbol(struct lexer *lexer, int c)
{
    lexer->kind = TOKEN_SYMBOL;
    append_to_token(lexer, 1);
    if (c < ' ')
        INPUT_FAIL_HERE(
            &lexer->input,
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
        append_to_token(lexer, strlen(lexer->delimiter));
    } else if (is_digit(c)) {
        scan_number_or_word(lexer);
    } else if (is_word_byte(c)) {
        lexer->kind = TOKEN_WORD;
        scan_word(lexer);
    } else if (c == '\'' || c == '"' || c == '`') {
        lexer->kind = c == '`' ? TOKEN_NAME : TOKEN_STRING;
        lexer->quote = c;
        lexer->quote_line = input_line(&lexer->input);
        lexer->input.at++;
        scan_quoted(lexer);
    } else {
        scan_symbol(lexer, c);
    }
}

/* The rest of a long token is skipped only when the next token is needed, so that a wanted value
 * that is too long is refused without being read to its end. */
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
    while (skip_space_or_comment(lexer, input_peek(&lexer->input)))
        continue;
    scan_token(lexer, input_peek(&lexer->input));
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
    skip_line(input);
    lexer->kind = TOKEN_DELIMITER;
    return true;
}
