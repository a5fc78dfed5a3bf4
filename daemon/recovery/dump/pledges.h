/* A dump that was cut between two statements is still good SQL. It shows the cut only by something
 * that it has opened and never closed: a pledge that it did not keep. */
#ifndef DUMP_PLEDGES_H
#define DUMP_PLEDGES_H

#include "base/text.h"
#include "recovery/dump/input.h"

enum pledge {
    PLEDGE_UNLOCK,
    PLEDGE_COMMIT,
    PLEDGE_FOOTER,
    PLEDGE_PUMP_FOOTER,
    PLEDGE_TIME_ZONE,
    PLEDGE_SQL_MODE,
    PLEDGE_SQL_NOTES,
    PLEDGE_NOTE_VERBOSITY,
    PLEDGE_COUNT,
};

/* Starts zeroed. */
struct pledges {
    uint64_t lines[PLEDGE_COUNT]; /* where each was made; 0 once it is kept */
};

void pledges_make(struct pledges *pledges, enum pledge pledge, uint64_t line);
void pledges_keep(struct pledges *pledges, enum pledge pledge);

/* A header pledges a footer. A second header before that footer fails the input. */
void pledges_read_comment(struct pledges *pledges, struct span comment, struct input *input);

/* Saving a setting in one of the dump tools' user variables pledges to read it back. */
void pledges_set_variable(struct pledges *pledges, const char *variable, uint64_t line);
void pledges_read_variable(struct pledges *pledges, const char *variable);

/* At the dump's end. */
MUST_CHECK bool pledges_check(const struct pledges *pledges, struct input *input);

#endif
