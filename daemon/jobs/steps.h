/* The leader's two steps in Redis: to read a batch, and to settle it. */
#ifndef JOBS_STEPS_H
#define JOBS_STEPS_H

#include "jobs/leader.h"
#include "model/sieve.h"

/* Fills and merges the batch, with entries up to `until` at most. */
MUST_CHECK bool step_read(struct leader *leader, struct batch *batch, struct entry_id until,
                          struct error *error);

/* The same up to the checkpoint, without what the sieve holds back. */
MUST_CHECK bool step_reread(struct leader *leader, struct batch *batch, struct sieve *sieve,
                            struct error *error);

/* Leaves MySQL alone if the batch knows its gains. */
MUST_CHECK bool step_settle(struct leader *leader, struct batch *batch, struct error *error);

#endif
