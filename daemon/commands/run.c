#include "commands/command.h"

#include "base/log.h"
#include "base/stop.h"
#include "jobs/daemon.h"

bool command_run(const struct invocation *invocation, struct error *error)
{
    struct config *config = invocation->config;
    bool drain = invocation->flags & FLAG_DRAIN;
    stop_on_signals(drain ? EXIT_NO : EXIT_DONE);
    log_info("likesync %s, between Redis at %s and database %s at %s", LIKESYNC_VERSION,
             config->redis.address, config->mysql.database, config->mysql.address);
    if (!daemon_run(config, drain, error))
        return false;
    log_info(drain ? "the backlog is empty" : "stopped");
    return true;
}
