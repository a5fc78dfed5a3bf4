/* What lies between tokens: white space, comments and byte order marks. */
#ifndef DUMP_BLANKS_H
#define DUMP_BLANKS_H

#include "recovery/dump/lexer.h"

/* Returns the byte that starts the next token, as input_peek does. */
int blanks_skip(struct lexer *lexer);

/* Stops before the line's end. */
void blanks_skip_line(struct input *input);

#endif
