/* Makes events of the rows in a dump. No I/O. */
#ifndef MODEL_DUMPED_H
#define MODEL_DUMPED_H

#include "model/event.h"
#include "recovery/dump/reader.h"

/* What to ask the reader for. Its lists are stored in `arena`. */
struct dump_table dumped_table(const struct relation *relation, struct arena *arena);

enum dumped {
    DUMPED_PAIR,     /* The event is set. Its ids are in the two given. */
    DUMPED_NOT_OURS, /* another relation's row */
    DUMPED_INACTIVE,
    DUMPED_UNUSABLE, /* no event could name it */
};

/* A row with no time gets NULL if its column takes that. Otherwise, as for a zero date, it gets the
 * earliest time that the column takes. */
enum dumped dumped_event(const struct relation *relation, const struct dump_row *row, struct id *id,
                         struct id *user, struct event *event);

#endif
