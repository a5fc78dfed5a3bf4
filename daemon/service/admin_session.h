/* What the commands that work beside a leader share. They only read, append orders and queue keys;
 * the leader does the rest, so live traffic is safe. If no daemon runs, the tool is one while it
 * lasts. Call stop_on_signals first. */
#ifndef SERVICE_ADMIN_SESSION_H
#define SERVICE_ADMIN_SESSION_H

#include "base/log.h"
#include "mysql/connection.h"
#include "stream/state.h"

struct admin_session {
    struct config *config;
    const struct model *model;
    struct redis *redis;
    struct db *db;     /* for reading */
    struct db *writer; /* for holding the checkpoint row */
    struct progress progress;
    struct stream_status status; /* as admin_session_poll last read it */
};

/* Connects to nothing yet. */
struct admin_session admin_session_new(struct config *config);
void admin_session_free(struct admin_session *session);

/* Binds the model, and makes sure that the stream is this database's and is not halted. */
MUST_CHECK bool admin_session_open(struct admin_session *session, struct error *error);

/* For a dry run, which has no leader: fails unless the functions have our settings. */
MUST_CHECK bool admin_session_check_settings(struct admin_session *session, struct error *error);

/* Runs the job once there is a leader with our settings. After that, a stop has been asked for. */
MUST_CHECK bool admin_session_run(struct admin_session *session,
                                  bool (*job)(void *context, struct error *error), void *context,
                                  struct error *error);

/* Call it between steps. Fails if the tool was interrupted, or the stream was halted. */
MUST_CHECK bool admin_session_poll(struct admin_session *session, struct error *error);

/* Waits until all that the stream holds now is stored, and the cache agrees. */
MUST_CHECK bool admin_session_wait(struct admin_session *session, struct error *error);

/* Waits only for a resync. */
MUST_CHECK bool admin_session_wait_until_consistent(struct admin_session *session,
                                                    struct error *error);

/* Waits until the leader has acted on a `rehold`. */
MUST_CHECK bool admin_session_wait_for_import_flag(struct admin_session *session,
                                                   struct error *error);

/* For a tool that appends entries: waits until the leader is not far behind. */
MUST_CHECK bool admin_session_wait_for_room(struct admin_session *session, struct error *error);

/* Queues these items for a fill, and waits until the queue is short again. */
MUST_CHECK bool admin_session_request(struct admin_session *session, const struct view *view,
                                      const struct list *items, struct error *error);

/* Waits until all that was queued is filled. */
MUST_CHECK bool admin_session_wait_for_fills(struct admin_session *session, struct error *error);

#endif
