/* What has followed some events in the stream: whether to repeat one would undo a later. No I/O. */
#ifndef MODEL_SEQUELS_H
#define MODEL_SEQUELS_H

#include "model/batch.h"

/* Starts zeroed. */
struct sequels {
    struct list pairs;
    bool sorted;
    struct arena arena;
};
void sequels_free(struct sequels *sequels);

/* Call it for each event before the first batch. It borrows the event. */
void sequels_watch(struct sequels *sequels, const struct event *event);

/* Takes batches that are not merged, in stream order. */
void sequels_read(struct sequels *sequels, const struct batch *batch);

/* Whether the opposite event on its pair came after it, or a forget of its target or user. */
bool sequels_overrule(struct sequels *sequels, const struct event *event);

#endif
