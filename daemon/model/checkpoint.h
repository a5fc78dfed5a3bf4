#ifndef MODEL_CHECKPOINT_H
#define MODEL_CHECKPOINT_H

#include "model/id.h"

/* Names one unbroken history of the stream. Empty before the first. */
struct epoch {
    char text[17];
};

/* MySQL's row for a stream. Zeroed if there is none. */
struct checkpoint {
    int64_t term;
    struct epoch epoch;
    struct entry_id position; /* the last entry stored */
};

/* Fails with ERROR_TERM_ENDED unless the row that was found is as this leader left it. */
MUST_CHECK bool checkpoint_check(const struct checkpoint *found, const struct checkpoint *ours,
                                 struct error *error);

/* Cuts off what does not fit. */
struct epoch epoch_of(const char *text);
struct epoch epoch_random(void);
bool epoch_is(struct epoch a, struct epoch b);

#endif
