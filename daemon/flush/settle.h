/* The calls that bring the cache in line with a committed batch: lua/settle.lua. Each takes the
 * leader's term, and holds Redis for a few milliseconds at most. */
#ifndef FLUSH_SETTLE_H
#define FLUSH_SETTLE_H

#include "leader/leader.h"

/* Leaves MySQL alone if the batch knows its gains. */
MUST_CHECK bool step_settle(struct leader *leader, struct batch *batch, struct error *error);

#endif
