/* The pieces that statements are made of. `is` looks at the current token, and `accept` also steps
 * over it if it matches. Keywords match in any case. */
#ifndef DUMP_SYNTAX_H
#define DUMP_SYNTAX_H

#include "recovery/dump/lexer.h"

struct name {
    char text[DUMP_NAME_MAX + 1];
};

struct table_name {
    struct name database; /* empty unless it is spelled out */
    struct name table;
};

/* Someone else's bytes, made short and printable for a message. */
struct shown {
    char text[4 * 64 + 8];
};
struct shown shown_of(struct span span);

static inline bool syntax_is_symbol(const struct lexer *lexer, char symbol)
{
    return lexer->kind == TOKEN_SYMBOL && lexer->text[0] == symbol;
}

/* `words` is one keyword, or several with spaces between them. */
bool syntax_is(const struct lexer *lexer, const char *words);
bool syntax_is_name(const struct lexer *lexer);
bool syntax_is_string(const struct lexer *lexer);

/* A semicolon ends a statement even under another DELIMITER, as it does for the server. */
bool syntax_ends_statement(const struct lexer *lexer);

/* At a comma, a closing parenthesis or the statement's end. */
bool syntax_ends_item(const struct lexer *lexer);

bool syntax_accept(struct lexer *lexer, const char *words);
bool syntax_accept_symbol(struct lexer *lexer, char symbol);

/* Steps over any run of these words. Returns whether there was one. */
bool syntax_accept_all(struct lexer *lexer, const char *words);

/* Fails, saying what should be in the token's place, or that the dump was cut short. */
void syntax_complain(struct lexer *lexer, const char *expected);
#define UNEXPECTED(lexer, expected) (syntax_complain(lexer, expected), false)

MUST_CHECK bool syntax_expect_symbol(struct lexer *lexer, char symbol);
MUST_CHECK bool syntax_read_name(struct lexer *lexer, struct name *name);
MUST_CHECK bool syntax_read_table_name(struct lexer *lexer, struct table_name *name);

/* Steps over one token, or over parentheses with all that is in them. */
MUST_CHECK bool syntax_skip(struct lexer *lexer);

/* These stop on the token that ends the item or the statement. */
MUST_CHECK bool syntax_skip_item(struct lexer *lexer);
MUST_CHECK bool syntax_skip_statement(struct lexer *lexer);

#endif
