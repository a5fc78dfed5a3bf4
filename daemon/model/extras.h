/* The further columns to which a new row must give a value, though the config does not name them.
 */
#ifndef MODEL_EXTRAS_H
#define MODEL_EXTRAS_H

#include "base/findings.h"
#include "model/relation.h"

struct extra {
    enum {
        EXTRA_VALUE,     /* another relation's status, which starts off */
        EXTRA_TIME,      /* the event's */
        EXTRA_SHORT_KEY, /* a primary key that the application would make: 63 bits, */
        EXTRA_HEX_KEY,   /* 32 hex digits, */
        EXTRA_UUID_KEY,  /* or those with their four dashes */
    } kind;
    struct column column;
    const char *value;
    struct time_column time;
};

/* Sets `pairs->extras`, stored in `arena`. A column that needs a value from the config is a
 * problem. */
void extras_find(struct pair_table *pairs, const struct model *model, struct arena *arena,
                 struct findings *findings);

#endif
