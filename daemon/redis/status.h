/* Where the stream and its daemon stand. This needs neither the functions nor their settings. */
#ifndef REDIS_STATUS_H
#define REDIS_STATUS_H

#include "model/entry_id.h"
#include "redis/connection.h"

struct stream_status {
    char state[24];  /* the leader's, or "stopped" */
    int64_t backlog; /* entries that are not settled */
    int64_t lag_ms;  /* the age of the oldest of those */
    int64_t retained_since_ms;
    int64_t lost_at_ms; /* when Redis was last found to have lost data, or 0 */
    struct entry_id settled, last;
    bool restored;
    bool sound; /* no loss of data waits to be noticed or repaired */
};

/* On failure the state is "unknown". */
MUST_CHECK bool redis_read_status(struct redis *redis, struct stream_status *status,
                                  struct error *error);

#endif
