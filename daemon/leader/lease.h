/* The lease in Redis, which says which daemon leads and what it is doing. A thread of its own
 * renews it, so that a long transaction does not look like a dead daemon. */
#ifndef LEADER_LEASE_H
#define LEADER_LEASE_H

#include "model/config.h"

#define STATE_STARTING "starting"
#define STATE_RUNNING "running"
#define STATE_WAITING "waiting" /* for MySQL */
#define STATE_RESUMING "resuming"

struct lease *lease_open(const struct config *config);

/* Gives the lease up. Call it after a stop has been asked for. */
void lease_close(struct lease *lease);

const char *lease_owner(const struct lease *lease);

/* Takes the lease unless another daemon has it, and shows this state in it from now on. */
MUST_CHECK bool lease_take(struct lease *lease, const char *state, bool *held, struct error *error);

/* The same, for a caller that can do nothing about a failure. Returns whether it is held. */
bool lease_show(struct lease *lease, const char *state);

#endif
