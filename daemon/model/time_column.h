/* How a column holds a moment. Everywhere else, times are epoch ms. */
#ifndef MODEL_TIME_COLUMN_H
#define MODEL_TIME_COLUMN_H

#include "base/error.h"
#include "model/table.h"

struct time_column {
    const char *name; /* NULL if the table has none */
    const char *zone; /* of a DATETIME; NULL for UTC */
    const char *unit; /* of an integer: "s" or "ms"; NULL if its size tells */
    /* bound */
    enum { TIME_DATETIME, TIME_TIMESTAMP, TIME_EPOCH } kind;
    int64_t step_ms, min_ms, max_ms;
};

/* Binds it. `info` may be NULL. The error's text is what follows the column's name in a sentence.
 */
MUST_CHECK bool time_column_fit(struct time_column *time, const struct column_info *info,
                                struct error *error);

#endif
