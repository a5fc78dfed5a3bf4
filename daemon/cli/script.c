#include "cli/command.h"

#include "base/embedded.h"

#include <stdio.h>

bool command_script(const struct invocation *invocation, struct error *error)
{
    (void)invocation, (void)error;
    printf("-- likesync %s. Call it as: EVAL <this> 1 <stream> <function> <argument>...\n"
           "local FORMAT = %d\n%s",
           LIKESYNC_VERSION, LIKESYNC_FORMAT, embedded_script);
    return true;
}
