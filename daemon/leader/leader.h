/* Which daemon leads a stream, and the state of the one that does.
 *
 * The lease in Redis only keeps daemons out of each other's way. Safety rests on the term: every
 * commit, settle and fill carries it, and fails with ERROR_TERM_ENDED once a later term began. */
#ifndef LEADER_LEADER_H
#define LEADER_LEADER_H

#include "model/feed.h"
#include "mysql/connection.h"
#include "redis/connection.h"

#include <stdatomic.h>

/* The states that a daemon publishes in its lease, besides the reasons for a halt. */
#define STATE_STARTING "starting"
#define STATE_RUNNING "running"
#define STATE_WAITING "waiting" /* for MySQL */
#define STATE_RESUMING "resuming"

enum turn { TURN_NONE, TURN_WANTED, TURN_GIVEN };

/* What the threads of one daemon share. */
struct daemon_context {
    struct config *config; /* The refill thread must not read the model until there is a term. */
    struct lease *lease;

    /* With either of these, the daemon exits when a server fails, where it would else retry. */
    bool drains;            /* The daemon exits once the backlog is empty. */
    bool for_admin_session; /* The daemon runs inside a command such as `reconcile`. */

    /* The last term that this daemon won, or 0. It may have ended since: only Redis knows. */
    _Atomic int64_t term;
    atomic_bool leads; /* The sync thread has not found that it has ended. */

    /* For each partition: that term has left it out. Set before `term`. */
    atomic_bool is_away[PARTITIONS_MAX];

    /* The last batch did not reach the end of the stream, so background fills give way. */
    atomic_bool behind;

    _Atomic int64_t commits; /* how many batches this daemon has stored */

    /* When commits keep making the refill thread's snapshots stale, it asks for a turn between two
     * batches. A turn is one try, so a fill that can never succeed does not stop flushes. */
    _Atomic enum turn refill_turn;
};

/* The cache agrees with the entries up to `settled`, and in part with those up to `settling`. */
struct cache_position {
    struct entry_id settled, settling;
};

/* What the leader knows of one partition. */
struct partition_state {
    const struct partition *partition;
    bool is_present;              /* This term serves it: see presence.c. */
    struct checkpoint checkpoint; /* as we left it in MySQL */
    struct cache_position cache;  /* as we left it in Redis */
    struct feed_progress feed;

    /* As the election found them. */
    bool has_lost;                /* Redis had lost data. */
    struct entry_id users_batch;  /* the last batch that its users' views had */
    struct undone_forgets undone; /* These are neither continued nor copied. */
    int64_t redo;                 /* identifies a resume that this term must carry out, or is 0 */
    struct entry_id redo_after;   /* That resume stores the entries after this one again. */
    struct entry_id redo_dumped;  /* where MySQL's checkpoint was when that resume began */

    /* As leader_poll last found them. */
    struct entry_id last; /* the stream's last entry */
    bool owes_copies;     /* see flush/forget_copies.c */
};

/* The state of the sync thread. */
struct leader {
    struct daemon_context *daemon;
    struct redis *redis;
    struct db *db;
    struct checkpoint checkpoint;       /* the main row, as we left it in MySQL */
    struct partition_state *partitions; /* one for each of the model's */
    struct list present;                /* those of them that this term serves */
    struct error why_away;              /* for one of the others */
    size_t next_turn;                   /* which of `present` the next batch begins with */
    struct batch *stored, *ahead; /* when busy: the one to settle, and the one to store next */
    bool resumes;                 /* This term must carry out a resume. */
    bool repeats_users;           /* see user_views_begin_term in flush/flush.h */
    bool is_newcomer;             /* This is our first term, and it began with a loss in Redis. */
    int64_t next_report_ms;       /* when dead letters may next be logged */
    int64_t all_settled_ms;       /* when a batch last began with no settle left to do */
    struct commit_hints hints;
    struct stall *stall; /* see flush/stall.h */

    /* As leader_poll last found them, in all partitions. */
    bool callers_wait; /* for a fill. Admin commands and resyncs count too. */
    int64_t unsettled; /* entries */
};

/* ---- presence.c */

/* Selects the present partition with this index in `present`, and returns it, or NULL past the end.
 * To visit them all: for (size_t i = 0; leader_select(leader, i); i++) */
struct partition_state *leader_select(const struct leader *leader, size_t index);

struct partition_state *leader_state(const struct leader *leader,
                                     const struct partition *partition);
bool leader_has_all(const struct leader *leader);

/* Installs the settings in each partition, and so finds which are present. Fails if none is. */
MUST_CHECK bool presence_find(struct leader *leader, struct error *error);

/* Tells the refill thread which partitions are away, and logs a change. */
void presence_publish(struct leader *leader);

/* Whether a partition that was away answers again. */
bool presence_has_changed(struct leader *leader);

/* Adds "partitions 3, 17" for those that are `chosen`. */
void partitions_describe(const struct model *model, const bool *chosen, struct text *text);

/* ---- lease.c */

/* Starts the thread that renews the lease, once it has been taken. */
struct lease *lease_open(const struct config *config);

/* Gives the lease up. Call it after a stop has been requested. */
void lease_close(struct lease *lease);

const char *lease_owner(const struct lease *lease);

/* There is a copy of the lease in each partition, so that it outlasts the loss of a node.
 *
 * Takes the lease unless another daemon has it, and publishes `state` in it from now on. */
MUST_CHECK bool lease_take(struct lease *lease, const char *state, bool *held, struct error *error);

/* The same, for a caller that can do nothing about a failure. Returns whether the lease is ours. */
bool lease_show(struct lease *lease, const char *state);

/* ---- election.c */

/* Begins a term, and sets the leader's checkpoints and caches. Needs the lease and a bound model.
 * Fails with ERROR_HALTED if the stream is halted, and halts it first if MySQL was restored. */
MUST_CHECK bool election_win(struct leader *leader, struct error *error);

/* Fails with ERROR_TERM_ENDED if Redis no longer accepts this term. Sets `work_due` if a resync or
 * a copy of a forget is. */
MUST_CHECK bool leader_poll(struct leader *leader, bool *work_due, struct error *error);

#endif
