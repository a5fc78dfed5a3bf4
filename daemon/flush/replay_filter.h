/* The retained entries that `resume` and `replay` must not repeat. No I/O. */
#ifndef FLUSH_REPLAY_FILTER_H
#define FLUSH_REPLAY_FILTER_H

#include "model/batch.h"

/* Starts zeroed. */
struct replay_filter {
    struct entry_id undone_to; /* The forgets up to here were undone. */
    struct list dead;          /* struct entry_id: the dead letters */
    bool sorted;
    struct arena arena;
};
void replay_filter_free(struct replay_filter *filter);

void replay_filter_add_dead(struct replay_filter *filter, struct entry_id entry);

/* Takes the undone forgets and the dead adds and tickets out of a batch that is not merged yet. An
 * add's target, or a ticket's user, may exist by now, and be another thing with the same id. */
void replay_filter_apply(struct replay_filter *filter, struct batch *batch);

#endif
