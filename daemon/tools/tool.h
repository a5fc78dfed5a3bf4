/* What the commands that work beside a leader share. They only read, append orders and queue keys;
 * the leader does the rest, so live traffic is safe. If no daemon runs, the tool is one while it
 * lasts. Call stop_on_signals first. */
#ifndef TOOLS_TOOL_H
#define TOOLS_TOOL_H

#include "base/progress.h"
#include "mysql/connection.h"
#include "redis/connection.h"
#include "redis/status.h"

struct tool {
    struct config *config;
    const struct model *model;
    struct redis *redis;
    struct db *db;     /* for reading */
    struct db *writer; /* for holding the checkpoint row */
    struct progress progress;
    struct stream_status status; /* as tool_go_on last read it */
};

/* Connects to nothing yet. */
struct tool tool_new(struct config *config);
void tool_free(struct tool *tool);

/* Binds the model, and makes sure that the stream is this database's and is not halted. */
MUST_CHECK bool tool_open(struct tool *tool, struct error *error);

/* For a dry run, which has no leader: fails unless the functions have our settings. */
MUST_CHECK bool tool_check_settings(struct tool *tool, struct error *error);

/* Runs the job once there is a leader with our settings. After that, a stop has been asked for. */
MUST_CHECK bool tool_lead(struct tool *tool, bool (*job)(void *context, struct error *error),
                          void *context, struct error *error);

/* Call it between steps. Fails if the tool was interrupted, or the stream was halted. */
MUST_CHECK bool tool_go_on(struct tool *tool, struct error *error);

/* Waits until all that the stream holds now is stored, and the cache agrees. */
MUST_CHECK bool tool_wait(struct tool *tool, struct error *error);

/* Waits only for a resync. */
MUST_CHECK bool tool_wait_until_sound(struct tool *tool, struct error *error);

/* Waits until the leader has acted on a `rehold`. */
MUST_CHECK bool tool_wait_for_rehold(struct tool *tool, struct error *error);

/* For a tool that appends entries: waits until the leader is not far behind. */
MUST_CHECK bool tool_wait_for_room(struct tool *tool, struct error *error);

/* Queues these items for a fill, and waits until the queue is short again. */
MUST_CHECK bool tool_request(struct tool *tool, const struct view *view, const struct list *items,
                             struct error *error);

/* Waits until all that was queued is filled. */
MUST_CHECK bool tool_wait_for_fills(struct tool *tool, struct error *error);

#endif
