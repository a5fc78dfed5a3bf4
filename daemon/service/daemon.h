/* The running daemon: its threads, and what it shows to monitoring. Call stop_on_signals before
 * any of these functions. */
#ifndef SERVICE_DAEMON_H
#define SERVICE_DAEMON_H

#include "model/config.h"

/* ---- daemon.c */

/* Runs until a stop is requested or, with `drain`, until the backlog is empty. It always requests a
 * stop itself before it returns. */
MUST_CHECK bool daemon_run(struct config *config, bool drain, struct error *error);

/* The same, for a thread of an admin session. The model must be bound. It skips the checks at the
 * start, and fails where a daemon would wait for a server or for the end of a halt. */
MUST_CHECK bool daemon_run_for_admin_session(struct config *config, struct error *error);

/* ---- monitor.c */

/* Returns NULL with an ERROR_INPUT if it cannot listen. */
struct monitor *monitor_open(const struct config *config, struct error *error);

/* Call it after a stop has been requested. */
void monitor_close(struct monitor *monitor);

#endif
