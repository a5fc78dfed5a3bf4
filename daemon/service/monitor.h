/* Serves a few pages of plain text, from a thread of its own.
 *
 * Looks at each server from a thread of its own, so that a frozen one holds up no scrape.
 *
 * Shows the daemon to whoever watches it: /metrics, /healthz and /readyz over HTTP if the config
 * asks for that, and systemd's watchdog if systemd does. */
#ifndef SERVICE_MONITOR_H
#define SERVICE_MONITOR_H

#include "model/config.h"

/* Returns NULL with an ERROR_INPUT if it cannot listen. Call stop_on_signals first. */
struct monitor *monitor_open(const struct config *config, struct error *error);

/* Call it after a stop has been asked for. */
void monitor_close(struct monitor *monitor);

#endif
