/* The commands that repair data while the daemon runs: `forget`, `warm`, `dead drop` and
 * `dead retry`. `reconcile` has its own header. */
#ifndef REPAIR_REPAIR_H
#define REPAIR_REPAIR_H

#include "model/config.h"

/* ---- forget.c */

struct forget_request {
    const char *type;
    struct list ids;       /* strings, at least one */
    bool scan;             /* Also search the whole cache for the ids. */
    struct list forgotten; /* the result: those of `ids` that are gone. The caller releases it. */
};

/* Returns once the ids are gone from MySQL and Redis. Call stop_on_signals first. */
MUST_CHECK bool forget_run(struct config *config, struct forget_request *request,
                           struct error *error);

/* ---- warm.c */

/* Shows its progress, and sets `loaded` to the number of keys. Call stop_on_signals first. */
MUST_CHECK bool warm_run(struct config *config, int64_t *loaded, struct error *error);

/* ---- dead_letters.c */

/* `ids` has strings. If it is empty, all letters are dropped, including those that were only
 * counted and never listed. */
MUST_CHECK bool letters_drop(struct config *config, const struct list *ids, int64_t *dropped,
                             struct error *error);

/* Starts zeroed. */
struct retry_report {
    int64_t stored, overruled; /* These have left `dead list`. */
    int64_t failed;            /* These are dead letters again, with new ids. */
    int64_t refused;           /* These were not retried, and stay listed. */
    struct text refusals;      /* a line for each of the first few */
};

/* `ids` is as for letters_drop. Call stop_on_signals first. */
MUST_CHECK bool retry_run(struct config *config, const struct list *ids,
                          struct retry_report *report, struct error *error);

#endif
