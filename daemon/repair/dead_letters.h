/* Picks dead letters by their ids, and drops them.
 *
 * Gives dead letters another try, as new events at the end of the stream.
 *
 * Such an event would undo any opposite one that followed the letter. So a letter is retried only
 * while the stream has its entry and all since, and only if none of those overrules it. */
#ifndef REPAIR_DEAD_LETTERS_H
#define REPAIR_DEAD_LETTERS_H

#include "model/config.h"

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
