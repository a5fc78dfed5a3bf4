/* The tests' fault_point. A test sets a trap by creating the file $LIKESYNC_TRAPS/<step>. The
 * thread that reaches the step renames it to <step>.held, and stays there until that file is gone.
 */
#include "base/clock.h"
#include "base/fault.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void fault_point(const char *step)
{
    const char *folder = getenv("LIKESYNC_TRAPS");
    if (!folder)
        return;
    char trap[PATH_MAX];
    char held[PATH_MAX];
    snprintf(trap, sizeof trap, "%s/%s", folder, step);
    snprintf(held, sizeof held, "%s/%s.held", folder, step);
    if (rename(trap, held) != 0)
        return;
    while (access(held, F_OK) == 0)
        clock_sleep(1);
}
