/* The process-wide wish to stop, from a signal or from a job that is done. */
#ifndef BASE_STOP_H
#define BASE_STOP_H

#include <stdbool.h>
#include <stdint.h>

/* Makes SIGTERM and SIGINT ask for a stop. A thread may be stuck on a server that does not answer,
 * so the process exits with `forced_code` if it is still there three seconds later. That is as safe
 * as any crash. Call this before the other functions. */
void stop_on_signals(int forced_code);

void stop_request(void);
bool stop_requested(void);

/* Sleeps until the time is up, a stop is asked for, or `fd` (unless negative) can be read.
 * Returns whether it can. */
bool stop_wait(int64_t duration_ms, int fd);

#endif
