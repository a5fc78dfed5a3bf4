/* More events than fit in memory, sorted by relation, pair and stream order. A dump's rows come
 * before every entry, and among themselves in the order of their times, with NULL last. */
#ifndef TOOLS_SPOOL_H
#define TOOLS_SPOOL_H

#include "base/sorter.h"
#include "model/event.h"

MUST_CHECK bool spool_add(struct sorter *sorter, const struct event *event, struct error *error);

struct spooled {
    struct event event; /* After the last one, its relation is NULL. */
    struct id id, user; /* which it points to */
};

MUST_CHECK bool spool_next(struct sorter *sorter, const struct model *model,
                           struct spooled *spooled, struct error *error);

#endif
