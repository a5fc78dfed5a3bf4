/* Stops and restarts the daemon's use of MySQL, around a restore. */
#ifndef RECOVERY_RESUME_H
#define RECOVERY_RESUME_H

#include "leader/resume.h"

/* Returns once no daemon uses MySQL any more. It needs only Redis. */
MUST_CHECK bool pause_run(struct config *config, int64_t timeout_ms, struct error *error);

/* Has the leader store the retained events again, and waits for it. A gap that is not accepted is
 * an ERROR_NO, and nothing changes. Call stop_on_signals first. */
MUST_CHECK bool resume_run(struct config *config, struct resumption *resumption,
                           struct error *error);

#endif
