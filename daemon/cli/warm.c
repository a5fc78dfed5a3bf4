#include "cli/command.h"

#include "base/stop.h"
#include "tools/warm.h"

#include <inttypes.h>
#include <stdio.h>

bool command_warm(const struct invocation *invocation, struct error *error)
{
    stop_on_signals(EXIT_NO);
    int64_t loaded = 0;
    if (!warm_run(invocation->config, &loaded, error))
        return false;
    printf("%" PRId64 " keys loaded\n", loaded);
    return true;
}
