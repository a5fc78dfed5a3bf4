/* The daemon's main job: win a term, and then flush the stream to MySQL until something fails. */
#ifndef JOBS_SYNC_H
#define JOBS_SYNC_H

#include "jobs/team.h"

/* Runs until a stop is asked for, and retries for ever what may mend. With `drain` it retries no
 * failure of a server, and returns once the backlog is empty. */
MUST_CHECK bool sync_run(struct team *team, bool drain, struct error *error);

#endif
