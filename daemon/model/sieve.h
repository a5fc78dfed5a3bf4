/* The retained entries that `resume` and `replay` must not repeat. No I/O. */
#ifndef MODEL_SIEVE_H
#define MODEL_SIEVE_H

#include "model/batch.h"

/* Starts zeroed. */
struct sieve {
    struct entry_id undone_to; /* The forgets up to here were undone. */
    struct list dead;          /* struct entry_id: the dead letters */
    bool sorted;
    struct arena arena;
};
void sieve_free(struct sieve *sieve);

void sieve_add_dead(struct sieve *sieve, struct entry_id entry);

/* Takes the undone forgets and the dead adds and tickets out of a batch that is not merged yet. An
 * add's target, or a ticket's user, may exist by now, and be another thing with the same id. */
void sieve_apply(struct sieve *sieve, struct batch *batch);

#endif
