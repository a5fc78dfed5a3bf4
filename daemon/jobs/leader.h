/* What the sync thread holds while it leads. */
#ifndef JOBS_LEADER_H
#define JOBS_LEADER_H

#include "jobs/team.h"
#include "model/batch.h"
#include "model/checkpoint.h"
#include "mysql/connection.h"
#include "redis/connection.h"

struct leader {
    struct team *team;
    struct redis *redis;
    struct db *db;
    struct checkpoint checkpoint; /* as we left it in MySQL */
    struct cache cache;           /* as we left it in Redis */
    struct batch *stored, *ahead; /* in a backlog: the one to settle, and the one to store next */
    int64_t redo;                 /* the mark of a resume that this term must carry out, or 0 */
    struct entry_id redo_after;   /* which repeats the entries after this one */
    bool is_newcomer;             /* This is its first term, and began with a loss. */
    int64_t next_report_ms;       /* of dead letters, in the log */
};

#endif
