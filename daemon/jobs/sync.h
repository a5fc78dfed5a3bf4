/* The daemon's main job: win a term, and then flush the stream to MySQL until something fails. */
#ifndef JOBS_SYNC_H
#define JOBS_SYNC_H

#include "jobs/team.h"

/* Runs until a stop is asked for, and retries for ever what may mend, unless the team says
 * otherwise. */
MUST_CHECK bool sync_run(struct team *team, struct error *error);

#endif
