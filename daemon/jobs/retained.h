/* The events that the stream still holds, as `resume` and `replay` need them. */
#ifndef JOBS_RETAINED_H
#define JOBS_RETAINED_H

#include "model/batch.h"
#include "model/checkpoint.h"
#include "redis/connection.h"

/* Finds the position after which entries are repeated on top of this dump. */
MUST_CHECK bool retained_find_start(struct redis *redis, const struct checkpoint *dump,
                                    const struct standing *standing, struct entry_id *position,
                                    struct error *error);

/* Shows all entries after `*position` to `take`, in short batches that are not merged, and moves
 * the position to the last. */
MUST_CHECK bool retained_read(struct redis *redis, struct entry_id *position,
                              bool (*take)(void *context, struct batch *batch, struct error *error),
                              void *context, struct error *error);

/* Starts zeroed. */
struct forget_list {
    struct text names; /* "post 65, user 7", cut short */
    int64_t count;
};

/* Adds the batch's forgets that lie after one position, and up to the other. */
void retained_list_forgets(const struct batch *batch, struct entry_id after, struct entry_id until,
                           struct forget_list *list);

/* Sets `gap` to a sentence if events that followed the dump are gone, and then fails with ERROR_NO
 * unless that is accepted. */
MUST_CHECK bool retained_check_gap(const struct checkpoint *dump, const struct standing *standing,
                                   bool accept, struct text *gap, struct error *error);

#endif
