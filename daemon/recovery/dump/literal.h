/* Decodes the ways in which SQL spells a value. */
#ifndef DUMP_LITERAL_H
#define DUMP_LITERAL_H

#include "recovery/dump/lexer.h"

enum literal_kind {
    LITERAL_NONE, /* left out, or the word DEFAULT */
    LITERAL_NULL,
    LITERAL_BYTES,
    LITERAL_EXPRESSION, /* Only a server could tell its value. */
};

struct literal {
    enum literal_kind kind;
    size_t length;
    char bytes[DUMP_VALUE_MAX + 1]; /* NUL-terminated */
};

/* Steps over a literal. Of an expression it may take the first words, but never a
 * parenthesis. Fails if the literal is malformed or too long. */
MUST_CHECK bool literal_read(struct lexer *lexer, struct literal *literal);

#endif
