/* The process-wide wish to stop, from a signal or from a job that is done.
 *
 * Whether the daemon's loops are alive. A loop beats whenever it sleeps or turns to a server, so it
 * can be silent only for as long as a server may keep it waiting. */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Like running out of memory, a failure ends the process. */
pthread_t thread_start(void *(*run)(void *), void *argument);

/* Makes SIGTERM and SIGINT ask for a stop. A thread may be stuck on a server that does not answer,
 * so the process exits with `forced_code` if it is still there three seconds later. That is as safe
 * as any crash. Call this before the other functions. */
void stop_on_signals(int forced_code);

void stop_request(void);
bool stop_requested(void);

/* Sleeps until the time is up, a stop is asked for, or `fd` (unless negative) can be read.
 * Returns whether it can. */
bool stop_wait(int64_t duration_ms, int fd);

enum loop { LOOP_SYNC, LOOP_REFILL, LOOP_LEASE, LOOPS };

/* Makes the calling thread's beats count for this loop. */
void heartbeat_begin(enum loop loop);
void heartbeat_beat(void);

/* The name of a loop that has begun, and has been silent for longer than this; or NULL. */
const char *heartbeat_find_stalled(int64_t limit_ms);

#endif
