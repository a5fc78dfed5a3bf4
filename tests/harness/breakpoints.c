/* The tests' fault_point. A test sets a breakpoint by creating the file
 * $LIKESYNC_BREAKPOINTS/<step>. The thread that reaches the step renames the file to
 * <step>.reached, and waits until the test deletes that.
 */
#include "base/clock.h"
#include "base/fault.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void fault_point(const char *step)
{
    const char *folder = getenv("LIKESYNC_BREAKPOINTS");
    if (!folder)
        return;
    char request[PATH_MAX];
    char reached[PATH_MAX];
    snprintf(request, sizeof request, "%s/%s", folder, step);
    snprintf(reached, sizeof reached, "%s/%s.reached", folder, step);
    if (rename(request, reached) != 0)
        return;
    while (access(reached, F_OK) == 0)
        clock_sleep(1);
}
