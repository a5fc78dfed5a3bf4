/* The daemon's main job: win a term, and then flush the stream to MySQL until something fails.
 *
 * The daemon: sync, refill and the lease, each in a thread. Call stop_on_signals first. */
#ifndef SERVICE_DAEMON_H
#define SERVICE_DAEMON_H

#include "model/config.h"

/* ---- daemon.c */

/* Runs until a stop is asked for or, with `drain`, until the backlog is empty. Returns only after
 * asking for a stop itself. */
MUST_CHECK bool daemon_run(struct config *config, bool drain, struct error *error);

/* For a tool that needs a leader: runs `job` beside a daemon, which leads only if no other does.
 * The model must be bound. `job` must return once a stop is asked for. */
MUST_CHECK bool daemon_run_beside(struct config *config,
                                  bool (*job)(void *context, struct error *error), void *context,
                                  struct error *error);

/* ---- monitor.c */

/* Returns NULL with an ERROR_INPUT if it cannot listen. Call stop_on_signals first. */
struct monitor *monitor_open(const struct config *config, struct error *error);

/* Call it after a stop has been asked for. */
void monitor_close(struct monitor *monitor);

#endif
