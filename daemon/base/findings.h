/* What a check has found, so that it can go on and name every problem at once. */
#ifndef BASE_FINDINGS_H
#define BASE_FINDINGS_H

#include "base/error.h"
#include "base/memory.h"

#include <stdbool.h>

enum severity {
    FOUND_WARNING, /* It works, but slowly or at a risk. */
    FOUND_PROBLEM, /* Some of the work stalls until this is mended. */
    FOUND_MISSING, /* A table is not there, which may mend: nothing can start until then. */
    FOUND_FATAL,   /* To run would store wrong data. */
};

struct finding {
    enum severity severity;
    const char *text; /* the thing, the cause and the remedy; SQL to run follows on further lines */
};

/* Starts zeroed. */
struct findings {
    struct list items;   /* struct finding */
    const char *subject; /* unless NULL, goes before the text of those that are added */
    struct arena arena;
};

/* Drops a text that an earlier finding has, whatever its subject. */
PRINTF_LIKE(3)
void findings_add(struct findings *findings, enum severity severity, const char *format, ...);

size_t findings_count(const struct findings *findings, enum severity least);

/* Fails with the first of the worst, unless likesync can start: ERROR_INPUT if it is fatal, and
 * ERROR_SCHEMA if a table is missing. */
MUST_CHECK bool findings_allow_start(const struct findings *findings, struct error *error);

void findings_free(struct findings *findings);

#endif
