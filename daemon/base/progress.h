/* A running count on standard error: one line that is rewritten on a terminal, and a line every few
 * seconds elsewhere. */
#ifndef BASE_PROGRESS_H
#define BASE_PROGRESS_H

#include "base/error.h"

#include <stdint.h>

/* Starts zeroed. */
struct progress {
    int64_t shown_ms;
};

PRINTF_LIKE(2) void progress_show(struct progress *progress, const char *format, ...);

/* Takes the line off the terminal, before anything else is printed. */
void progress_clear(struct progress *progress);

#endif
