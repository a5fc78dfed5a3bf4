/* The daemon's second job: bring keys back from MySQL. It has a thread and connections of its own,
 * so that a reader never waits for the backlog. */
#ifndef JOBS_REFILL_H
#define JOBS_REFILL_H

#include "jobs/team.h"

/* Runs until a stop is asked for. It works whenever the team's term is the current one. */
void refill_run(struct team *team);

#endif
