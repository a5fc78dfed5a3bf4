/* The login caches' share of a round of fills: one query for each cache.
 *
 * Fills wanted keys from one snapshot of MySQL.
 *
 * Counts and flags take one query for each view. A set takes one for each page of its members, so a
 * large one stays under way over many snapshots, and holds nothing else up.
 *
 * Cached rows and tickets come last, and then rest for longer than they took. So however many ids
 * someone makes up, most of the time is left for the views. */
#ifndef FILL_FILL_H
#define FILL_FILL_H

#include "leader/leader.h"
#include "views/keys.h"

/* ---- fill.c */

struct filler {
    const struct model *model;

    struct fill fill;         /* its term, and the snapshot that is open */
    struct list loads;        /* the sets that are under way, or were in this round */
    size_t large_loads;       /* how many of those need another step */
    struct backoff *backoffs; /* for each view, and then for each row cache */
    bool *resting;            /* for each view */
    int64_t rows_due_ms;      /* The row caches rest until then, by the steady clock. */
    bool noted;               /* This round's failure is in `troubles`. */
};

struct filler filler_new(const struct config *config);
void filler_free(struct filler *filler);

/* Fills some of the wanted keys, most urgent first, and takes each load a step further. Sets `busy`
 * if there was any. Without `background`, it takes only those that a caller waits for. Fails with
 * ERROR_STALE if the cache does not stand at the snapshot's checkpoint. */
MUST_CHECK bool fills_round(struct filler *filler, bool background, bool *busy,
                            struct error *error);

/* A load does not outlive its term: another leader may have begun it again. */
void fills_abandon(struct filler *filler);

/* ---- keep_warm.c */

/* Starts zeroed. */
struct keep_warm {
    struct cursor cursor;
    int64_t due_ms; /* of its next step, on the steady clock */
};

/* Takes a step if one is due. */
MUST_CHECK bool keep_warm_step(struct keep_warm *sweep, struct redis *redis, int64_t term,
                               const struct view *view, struct error *error);

/* Waits for messages until the time is up or a stop is asked for. Adds the keys that have expired
 * to the page. The connection serves for nothing else. */
MUST_CHECK bool redis_listen(struct redis *redis, int64_t duration_ms, struct key_page *expired,
                             struct error *error);

/* Asks for those of these keys that are kept. */
MUST_CHECK bool redis_note_expired(struct redis *redis, int64_t term, const struct key_page *keys,
                                   struct error *error);

/* ---- resync.c */

/* For a tool that has changed rows: the leader reads every cached key again. */
MUST_CHECK bool redis_ask_resync(struct redis *redis, struct error *error);

/* Starts zeroed with each term. */
struct resync {
    enum { RESYNC_IDLE, RESYNC_OVERLAYS, RESYNC_KEYS, RESYNC_FILLS } phase;
    bool all;
    struct cursor cursor;
    int64_t due_ms; /* of its next step, on the steady clock */
};

/* Takes a step if one is due. */
MUST_CHECK bool resync_step(struct resync *resync, struct filler *filler, struct error *error);

/* ---- refill.c */

/* Runs until a stop is asked for. It works whenever the team's term is the current one. */
void refill_run(struct daemon_context *daemon);

#endif
