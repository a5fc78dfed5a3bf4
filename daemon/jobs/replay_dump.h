/* The first step of a replay: reads the whole dump. */
#ifndef JOBS_REPLAY_DUMP_H
#define JOBS_REPLAY_DUMP_H

#include "base/sorter.h"
#include "jobs/replay.h"
#include "jobs/tool.h"
#include "model/checkpoint.h"

/* Spools an event for each row whose pair holds, and counts the others. Sets the checkpoint if the
 * dump has this stream's. */
MUST_CHECK bool replay_read_dump(struct tool *tool, const struct replay_options *options,
                                 struct sorter *spool, struct checkpoint *checkpoint,
                                 struct replay_report *report, struct error *error);

#endif
