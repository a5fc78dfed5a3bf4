/* The daemon's second job: bring keys back from MySQL. It has a thread and connections of its own,
 * so that a reader never waits for the backlog. */
#ifndef FILL_REFILL_H
#define FILL_REFILL_H

#include "leader/leader.h"

/* Runs until a stop is asked for. It works whenever the team's term is the current one. */
void refill_run(struct daemon_context *daemon);

#endif
