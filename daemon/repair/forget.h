/* Removes a deleted target or an erased user from MySQL and from the cache. It is one entry in the
 * stream, so a later resume or replay repeats it. */
#ifndef REPAIR_FORGET_H
#define REPAIR_FORGET_H

#include "model/config.h"

/* Returns once both servers are done. Call stop_on_signals first. */
MUST_CHECK bool forget_run(struct config *config, const char *type, const char *id,
                           struct error *error);

#endif
