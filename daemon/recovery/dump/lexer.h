/* Cuts a dump into tokens as the mysql client and the server would. It holds one token at a time,
 * and only the start of a long one. The text of a versioned comment counts as SQL. */
#ifndef DUMP_LEXER_H
#define DUMP_LEXER_H

#include "recovery/dump/input.h"
#include "recovery/dump/reader.h"

/* The longest wanted value fits even as "0x" and hex digits. */
enum { TOKEN_MAX = 2 * DUMP_VALUE_MAX + 2, DELIMITER_MAX = 15 };

enum token_kind {
    TOKEN_DELIMITER, /* ";", or what DELIMITER has put in its place */
    TOKEN_END,       /* of the input, or after a failure */
    TOKEN_SYMBOL,    /* one byte */
    TOKEN_NUMBER,    /* decimal, with no sign */
    TOKEN_WORD,      /* a keyword, a bare name, 0x1F or 0b1 */
    TOKEN_NAME,      /* `...` */
    TOKEN_STRING,    /* '...' */
    TOKEN_QUOTED,    /* "...": a string, or under ANSI_QUOTES a name */
};

struct lexer {
    struct input input;

    enum token_kind kind;
    bool is_partial;     /* The token goes on after `text`. */
    uint64_t quote_line; /* where the last quotes opened */
    size_t length;
    char text[TOKEN_MAX + 1]; /* with quotes and escapes undone; NUL-terminated */

    char delimiter[DELIMITER_MAX + 1];
    bool backslash_is_plain; /* as under NO_BACKSLASH_ESCAPES */
    bool in_versioned_comment;

    /* Gets the start of each "--" comment between statements. */
    void (*on_comment)(void *context, struct span comment);
    void *context;
};

/* For `return REFUSE(...)`: fails at the current line. */
#define REFUSE(lexer, ...)                                                                         \
    (input_fail(&(lexer)->input, input_line(&(lexer)->input), __VA_ARGS__), false)

void lexer_next(struct lexer *lexer);

/* With the word DELIMITER as the token, reads the rest of its line. */
MUST_CHECK bool lexer_change_delimiter(struct lexer *lexer);

static inline struct span lexer_span(const struct lexer *lexer)
{
    return (struct span){lexer->text, lexer->length};
}

#endif
