#include "base/log.h"
#include "base/thread.h"
#include "cli/command.h"
#include "service/daemon.h"

#include <string.h>

bool command_run(const struct invocation *invocation, struct error *error)
{
    struct config *config = invocation->config;
    bool drain = invocation->flags & FLAG_DRAIN;
    stop_on_signals(drain ? EXIT_NO : EXIT_DONE);
    if (strcmp(config->log_format, "json") == 0)
        log_as_json();
    log_info("likesync %s, between Redis at %s and database %s at %s", LIKESYNC_VERSION,
             config->redis.address, config->mysql.database, config->mysql.address);
    /* A drain may run beside a daemon that has the port. */
    struct monitor *monitor = drain ? NULL : monitor_open(config, error);
    bool ok = (drain || monitor) && daemon_run(config, drain, error);
    if (monitor)
        monitor_close(monitor);
    if (ok)
        log_info(drain ? "the backlog is empty" : "stopped");
    return ok;
}
