/* Sorts any number of short records in a few megabytes, through a temporary file in $TMPDIR.
 * Records are bytes, and come out in memcmp's order, each of them once. */
#ifndef BASE_SORTER_H
#define BASE_SORTER_H

#include "base/text.h"

enum { SORTER_RECORD_MAX = 255 };

struct sorter *sorter_new(void);
void sorter_free(struct sorter *sorter);

MUST_CHECK bool sorter_add(struct sorter *sorter, struct span record, struct error *error);

/* Goes to the first record. Nothing may be added after this. */
MUST_CHECK bool sorter_rewind(struct sorter *sorter, struct error *error);

/* The record is valid until the next call. At the end, `record->bytes` is NULL. */
MUST_CHECK bool sorter_next(struct sorter *sorter, struct span *record, struct error *error);

#endif
