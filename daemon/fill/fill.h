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

#include "views/view.h"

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

#endif
