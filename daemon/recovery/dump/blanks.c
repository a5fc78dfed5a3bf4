#include "recovery/dump/blanks.h"

#include <inttypes.h>
#include <string.h>

static bool is_space(int c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static bool skip_text(struct input *input, const char *text)
{
    if (strncmp(input->at, text, strlen(text)) != 0)
        return false;
    input->at += strlen(text);
    return true;
}

void blanks_skip_line(struct input *input)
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
    blanks_skip_line(&lexer->input);
    return true;
}

static void skip_to_comment_end(struct input *input)
{
    uint64_t line = input_line(input);
    for (; input_peek(input) != INPUT_END; input->at++)
        if (skip_text(input, "*/"))
            return;
    input_fail(input, input_line(input),
               CUT_SHORT " inside the comment that starts on line %" PRIu64 ": " GET_A_WHOLE_COPY,
               line);
}

/* MariaDB's sandbox line has a version that no server reaches, and no SQL in it. */
static bool skip_block_comment(struct lexer *lexer)
{
    struct input *input = &lexer->input;
    if (!skip_text(input, "/*"))
        return false;
    bool versioned = skip_text(input, "!") || skip_text(input, "M!");
    if (!versioned || skip_text(input, "99999")) {
        skip_to_comment_end(input);
        return true;
    }
    size_t digits = strspn(input->at, "0123456789");
    input->at += digits < 5 ? 0 : MIN(digits, 6);
    lexer->in_versioned_comment = true;
    return true;
}

static bool skip_versioned_end(struct lexer *lexer)
{
    if (!lexer->in_versioned_comment || !skip_text(&lexer->input, "*/"))
        return false;
    lexer->in_versioned_comment = false;
    return true;
}

static bool skip_blank(struct lexer *lexer, int c)
{
    switch (c) {
    case '#':
        blanks_skip_line(&lexer->input);
        return true;
    case '-':
        return skip_dash_comment(lexer);
    case '/':
        return skip_block_comment(lexer);
    case '*':
        return skip_versioned_end(lexer);
    case 0xEF: /* Files that were joined have a mark each. */
        return skip_text(&lexer->input, "\xEF\xBB\xBF");
    default:
        lexer->input.at += is_space(c);
        return is_space(c);
    }
}

int blanks_skip(struct lexer *lexer)
{
    int c = input_peek(&lexer->input);
    while (skip_blank(lexer, c))
        c = input_peek(&lexer->input);
    return c;
}
