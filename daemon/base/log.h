/* One line on standard error for each happening. Safe from any thread.
 *
 * Backoff for a job that retries for ever. It logs an outage's start and end, not every retry.
 *
 * A running count on standard error: one line that is rewritten on a terminal, and a line every few
 * seconds elsewhere. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include "base/error.h"

#include <stdint.h>

PRINTF_LIKE(1) void log_info(const char *format, ...);
PRINTF_LIKE(1) void log_warning(const char *format, ...);

/* For tools that do the daemon's work on the side: warnings only. Call it before any thread starts.
 */
void log_quietly(void);

/* Makes each line an object with a time, a level and a message. Call it as early. */
void log_as_json(void);

/* Why the program ends. */
void log_failure(struct error error);

struct outage {
    const char *job; /* for the log; the rest starts zeroed */
    int64_t began_ms, delay_ms, logged_ms;
    struct error logged;
};

/* Notes a failure, and returns how long to wait before the next try. */
int64_t outage_failed(struct outage *outage, const struct error *error);

/* Notes a success. */
void outage_over(struct outage *outage);

/* Starts zeroed. */
struct progress {
    int64_t shown_ms;
};

PRINTF_LIKE(2) void progress_show(struct progress *progress, const char *format, ...);

/* Takes the line off the terminal, before anything else is printed. */
void progress_clear(struct progress *progress);

#endif
