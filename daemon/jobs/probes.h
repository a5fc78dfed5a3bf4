/* Looks at each server from a thread of its own, so that a frozen one holds up no scrape. */
#ifndef JOBS_PROBES_H
#define JOBS_PROBES_H

#include "config/config.h"

struct probes *probes_open(const struct config *config);

/* Call it after a stop has been asked for. */
void probes_close(struct probes *probes);

/* The name of a server that has failed its last look, or has kept that waiting; or NULL. */
const char *probes_find_silent(struct probes *probes);

/* Says which servers are up, and takes away the figures of those that are not. */
void probes_update_metrics(struct probes *probes);

#endif
