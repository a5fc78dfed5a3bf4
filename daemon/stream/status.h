/* Where the stream and its daemon stand. This needs neither the functions nor their settings. */
#ifndef STREAM_STATUS_H
#define STREAM_STATUS_H

#include "redis/connection.h"

#define STATE_STOPPED "stopped"

struct stream_status {
    char daemon[24];            /* what its lease says, or "stopped" */
    char state[24];             /* the same, unless there is a halt: then its reason */
    int64_t unsettled, backlog; /* entries, and the events among them */
    int64_t lag_ms;             /* the age of the oldest of those */
    int64_t retained_since_ms;
    int64_t lost_at_ms;      /* when Redis was last found to have lost data, or 0 */
    int64_t restarted_at_ms; /* the same for a restart or a failover */
    int64_t reconciled_at_ms, reconcile_left;
    int64_t added; /* entries, since the stream began */
    struct entry_id first, settled, last;
    bool halted;
    bool consistent; /* No loss of data waits to be noticed, and no redo or resync to be done. */
};

/* Whether the entries up to `last` are stored, and the cache agrees. */
bool status_has_passed(const struct stream_status *status, struct entry_id last);

/* On failure the state is "unknown". */
MUST_CHECK bool redis_read_status(struct redis *redis, struct stream_status *status,
                                  struct error *error);

#endif
