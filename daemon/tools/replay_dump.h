/* The first step of a replay: reads the whole dump. */
#ifndef TOOLS_REPLAY_DUMP_H
#define TOOLS_REPLAY_DUMP_H

#include "base/sorter.h"
#include "model/checkpoint.h"
#include "tools/replay.h"
#include "tools/tool.h"

/* Spools an event for each row whose pair holds, and counts the others. Sets the checkpoint if the
 * dump has this stream's. */
MUST_CHECK bool replay_read_dump(struct tool *tool, const struct replay_options *options,
                                 struct sorter *spool, struct checkpoint *checkpoint,
                                 struct replay_report *report, struct error *error);

#endif
