/* A window on a dump's bytes, with gzip and UTF-16 undone, and the place where failures are kept.
 *
 * The first failure wins and makes the input end there. So the layers above need not check each
 * read: they run into the end, and what they say about that is dropped. */
#ifndef DUMP_INPUT_H
#define DUMP_INPUT_H

#include "base/error.h"

#include <stdint.h>

enum { INPUT_END = -1, INPUT_AHEAD = 512 };

#define CUT_SHORT "the dump was cut short"
#define GET_A_WHOLE_COPY "get a whole copy"

struct input {
    const char *at, *end; /* Step over bytes by moving `at`. */
    bool drained;         /* Nothing comes after `end`. */
    bool failed;

    const char *path;
    struct error *error;
    struct input_file *file;

    const char *counted; /* `line` is right up to here */
    char last_counted;
    uint64_t line;
};

/* Close it even if this fails. */
MUST_CHECK bool input_open(struct input *input, const char *path, struct error *error);
void input_close(struct input *input);

void input_refill(struct input *input);

/* Returns the byte at `at`, or INPUT_END. After it, INPUT_AHEAD bytes can be read from `at`; those
 * past the end of the dump are NULs. */
static inline int input_peek(struct input *input)
{
    if (input->end - input->at < INPUT_AHEAD && !input->drained)
        input_refill(input);
    return input->at < input->end ? (unsigned char)*input->at : INPUT_END;
}

/* The line that `at` is on. LF, CRLF and CR each end one. */
uint64_t input_line(struct input *input);

PRINTF_LIKE(3) void input_fail(struct input *input, uint64_t line, const char *format, ...);

#endif
