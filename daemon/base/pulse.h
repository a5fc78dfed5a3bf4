/* Whether the daemon's loops are alive. A loop beats whenever it sleeps or turns to a server, so it
 * can be silent only for as long as a server may keep it waiting. */
#ifndef BASE_PULSE_H
#define BASE_PULSE_H

#include <stdint.h>

enum loop { LOOP_SYNC, LOOP_REFILL, LOOP_LEASE, LOOPS };

/* Makes the calling thread's beats count for this loop. */
void pulse_begin(enum loop loop);
void pulse_beat(void);

/* The name of a loop that has begun, and has been silent for longer than this; or NULL. */
const char *pulse_find_stalled(int64_t limit_ms);

#endif
