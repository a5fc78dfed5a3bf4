/* More events than fit in memory, sorted by relation, pair and stream order. A dump's rows come
 * before every entry, and among themselves in the order of their times, with NULL last. */
#ifndef RECOVERY_SORTED_EVENTS_H
#define RECOVERY_SORTED_EVENTS_H

#include "base/sorter.h"
#include "model/event.h"

MUST_CHECK bool sorted_events_add(struct sorter *sorter, const struct event *event,
                                  struct error *error);

struct sorted_event {
    struct event event; /* After the last one, its relation is NULL. */
    struct id id, user; /* which it points to */
};

MUST_CHECK bool sorted_events_next(struct sorter *sorter, const struct model *model,
                                   struct sorted_event *sorted_event, struct error *error);

#endif
