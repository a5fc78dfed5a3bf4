/* A follow that is repeated before the import finds no row, so it makes one with its own time. The
 * held zset still has the first time, and this gives that back to the row.
 *
 * It goes by the retained events, so that it touches no row that the application wrote. */
#ifndef TOOLS_FIRST_TIMES_H
#define TOOLS_FIRST_TIMES_H

#include "tools/tool.h"

/* For the relations that are held. `adopted` has an element for each view. */
MUST_CHECK bool first_times_restore(struct tool *tool, const bool *adopted, struct error *error);

#endif
