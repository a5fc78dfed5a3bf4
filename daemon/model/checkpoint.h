/* The checkpoint: the row in MySQL that records how far a stream is stored, and by which leader. */
#ifndef MODEL_CHECKPOINT_H
#define MODEL_CHECKPOINT_H

#include "model/id.h"

/* Identifies one unbroken history of the stream. A new epoch begins when Redis has lost data.
 * The text is empty before the first election. */
struct epoch {
    char text[17];
};

/* Zeroed if the stream has no row. */
struct checkpoint {
    int64_t term; /* rises with each election */
    struct epoch epoch;
    struct entry_id position; /* the last entry stored */
};

/* Fails with ERROR_TERM_ENDED unless the row that was `found` is as this leader last wrote it. */
MUST_CHECK bool checkpoint_check(const struct checkpoint *found, const struct checkpoint *ours,
                                 struct error *error);

struct epoch epoch_of(const char *text); /* truncates a text that is too long */
struct epoch epoch_random(void);
bool epoch_is(struct epoch a, struct epoch b);

#endif
