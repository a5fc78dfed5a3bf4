/* What has followed some events in the stream: whether to repeat one would undo a later. No I/O.
 *
 * The undos and forgets that a replay must not go against. No I/O. */
#ifndef MODEL_LATER_EVENTS_H
#define MODEL_LATER_EVENTS_H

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

/* Starts zeroed. */
struct withdrawals {
    struct list undos;   /* struct event */
    struct list forgets; /* struct admin_command */
    bool sorted;
    struct arena arena;
};
void withdrawals_free(struct withdrawals *withdrawals);

/* Each copies what it needs. Entries must come in stream order. */
void withdrawals_add_undos(struct withdrawals *withdrawals, const struct batch *batch);
void withdrawals_add_forgets(struct withdrawals *withdrawals, const struct batch *batch);

/* Whether one of the undos is of the event's pair, or a forget of its target or user follows it. */
bool withdrawals_cover(struct withdrawals *withdrawals, const struct model *model,
                       const struct event *event);

/* Whether a dead letter is from before this forget, and names its target or user. `event` is the
 * letter's description. */
bool forget_covers_dead_letter(const struct admin_command *order, const struct model *model,
                               struct entry_id entry, const char *event);

#endif
