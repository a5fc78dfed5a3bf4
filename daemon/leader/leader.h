/* What the threads of one daemon share.
 *
 * What the sync thread holds while it leads. */
#ifndef LEADER_LEADER_H
#define LEADER_LEADER_H

#include "model/batch.h"
#include "model/checkpoint.h"
#include "mysql/connection.h"
#include "redis/connection.h"

#include <stdatomic.h>

/* ---- lease.c */

#define STATE_STARTING "starting"
#define STATE_RUNNING "running"
#define STATE_WAITING "waiting" /* for MySQL */
#define STATE_RESUMING "resuming"

struct lease *lease_open(const struct config *config);

/* Gives the lease up. Call it after a stop has been asked for. */
void lease_close(struct lease *lease);

const char *lease_owner(const struct lease *lease);

/* Takes the lease unless another daemon has it, and shows this state in it from now on. */
MUST_CHECK bool lease_take(struct lease *lease, const char *state, bool *held, struct error *error);

/* The same, for a caller that can do nothing about a failure. Returns whether it is held. */
bool lease_show(struct lease *lease, const char *state);

enum turn { TURN_NONE, TURN_WANTED, TURN_GIVEN };

struct daemon_context {
    struct config *config; /* The refill thread leaves its model alone until there is a term. */
    struct lease *lease;
    bool drains;            /* It ends once the backlog is empty. */
    bool for_admin_session; /* It is a tool's. Like one that drains, it retries no failure of a
                               server. */

    /* The last term that this daemon won, or 0. It may have ended: Redis is the judge. */
    _Atomic int64_t term;

    /* Its last batch did not reach the end of the stream. Fills that nobody waits for make way. */
    atomic_bool behind;

    /* When a commit overtakes the refill thread's snapshot, it asks for a turn between two batches.
     * A turn is one try, so a fill that can never succeed does not stop the flushes. */
    _Atomic enum turn refill_turn;
};

/* The cache agrees with the entries up to `settled`, and in part with those up to `settling`. */
struct cache_position {
    struct entry_id settled, settling;
};

struct leader {
    struct daemon_context *daemon;
    struct redis *redis;
    struct db *db;
    struct checkpoint checkpoint; /* as we left it in MySQL */
    struct cache_position cache;  /* as we left it in Redis */
    struct batch *stored, *ahead; /* in a backlog: the one to settle, and the one to store next */
    int64_t redo;                 /* the mark of a resume that this term must carry out, or 0 */
    struct entry_id redo_after;   /* which repeats the entries after this one */
    bool is_newcomer;             /* This is its first term, and began with a loss. */
    int64_t next_report_ms;       /* of dead letters, in the log */
};

/* ---- election.c */

/* Needs the lease and a bound model. Sets the leader's checkpoint and cache.
 * Fails with ERROR_HALTED if the stream is halted, as it now is if MySQL is behind Redis. */
MUST_CHECK bool election_win(struct leader *leader, struct error *error);

MUST_CHECK bool redis_check_term(struct redis *redis, int64_t term, bool *resync_due,
                                 struct error *error);

#endif
