/* A function that can fail returns false or NULL and describes why in a `struct error`. Callers add
 * context on the way up, and the layer that decides what to do logs it once. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <stdio.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define IGNORE_FAILURE(call) ((void)!(call))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* The kind tells the caller what to do next. */
enum error_kind {
    ERROR_INPUT,      /* Bad usage or config, or data in a newer format: stop. */
    ERROR_SCHEMA,     /* A table is missing, as while a dump loads: retry. */
    ERROR_SERVER,     /* A server failed or is unreachable: reconnect and retry. */
    ERROR_CONFLICT,   /* A deadlock or a lock timeout: run the transaction again. */
    ERROR_REFUSED,    /* MySQL will not store these values: make dead letters. */
    ERROR_TERM_ENDED, /* The leader's term has ended: run a new election. */
    ERROR_HALTED,     /* The stream is paused, or MySQL went back in time: wait for `resume`. */
    ERROR_STALE,      /* A batch was committed after this snapshot: take another. */
    ERROR_COLD,       /* The value is not cached yet: ask again. */
    ERROR_NO,         /* The request was understood, and the answer is no. */
};

struct error {
    enum error_kind kind;
    char text[1024];
};

PRINTF_LIKE(3) void error_set(struct error *error, enum error_kind kind, const char *format, ...);

/* Puts "context: " before the text. */
PRINTF_LIKE(2) void error_wrap(struct error *error, const char *format, ...);

/* For `return FAIL(...)`. They are macros so that static analysis sees the false. */
#define FAIL(...) (error_set(__VA_ARGS__), false)
#define FAIL_WITHIN(...) (error_wrap(__VA_ARGS__), false)

#endif
