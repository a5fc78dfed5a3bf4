/* What the program writes to standard error: log lines, reports of outages, and progress.
 * Any thread may log. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include "base/error.h"

#include <stdint.h>

PRINTF_LIKE(1) void log_info(const char *format, ...);
PRINTF_LIKE(1) void log_warning(const char *format, ...);

/* Suppresses log_info, for admin commands that run daemon code. Call before any thread starts. */
void log_quietly(void);

/* Logs JSON objects with a time, a level and a message. Call before any thread starts. */
void log_as_json(void);

/* Reports the error that ends the program. */
void log_failure(struct error error);

/* Backoff for a job that retries forever. Logs the start and end of an outage, not every retry. */
struct outage {
    const char *job; /* its name in the log; the other fields start zeroed */
    int64_t began_ms, delay_ms, logged_ms;
    struct error logged;
};

/* Records a failure, and returns how long to wait before the next try. */
int64_t outage_failed(struct outage *outage, const struct error *error);

/* Records a success, which ends the outage if there was one. */
void outage_over(struct outage *outage);

/* A progress report: one line that is rewritten on a terminal, and a new line every five seconds
 * elsewhere. Starts zeroed. */
struct progress {
    int64_t shown_ms;
};

PRINTF_LIKE(2) void progress_show(struct progress *progress, const char *format, ...);

/* Erases the line from the terminal. Call it before printing anything else. */
void progress_clear(struct progress *progress);

#endif
