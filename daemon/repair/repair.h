#ifndef REPAIR_REPAIR_H
#define REPAIR_REPAIR_H

#include "model/config.h"

/* ---- forget.c */

/* Returns once both servers are done. Call stop_on_signals first. */
MUST_CHECK bool forget_run(struct config *config, const char *type, const char *id,
                           struct error *error);

/* ---- warm.c */

/* Shows its progress, and says how many keys it has loaded. Call stop_on_signals first. */
MUST_CHECK bool warm_run(struct config *config, int64_t *loaded, struct error *error);

/* ---- dead_letters.c */

/* All includes those that were only counted. */
MUST_CHECK bool letters_drop(struct config *config, const struct list *ids, int64_t *dropped,
                             struct error *error);

/* Starts zeroed. */
struct retry_report {
    int64_t stored, overruled; /* These are off the list. */
    int64_t failed;            /* These are on it again, with new ids. */
    int64_t refused;           /* These stay. */
    struct text refusals;      /* a line for each of the first few */
};

/* `ids` is as for letters_pick. Call stop_on_signals first. */
MUST_CHECK bool retry_run(struct config *config, const struct list *ids,
                          struct retry_report *report, struct error *error);

#endif
