/* Loads the cache from MySQL. It only queues the keys: the leader fills them, as it does all
 * others, so live traffic is safe. */
#ifndef REPAIR_WARM_H
#define REPAIR_WARM_H

#include "model/config.h"

/* Shows its progress, and says how many keys it has loaded. Call stop_on_signals first. */
MUST_CHECK bool warm_run(struct config *config, int64_t *loaded, struct error *error);

#endif
