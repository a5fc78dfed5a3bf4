/* Decides whether an old event may be repeated, for `dead retry` and `replay`. No I/O.
 *
 * An event is overruled if the stream has its opposite on the same pair after it. A forget counts
 * as an undo of every pair of its target or user. For example, to repeat a like that was followed
 * by an unlike would bring the like back. */
#ifndef MODEL_LATER_EVENTS_H
#define MODEL_LATER_EVENTS_H

#include "model/batch.h"

/* Starts zeroed, except for the model. By default it remembers every undo and forget that it reads,
 * and no add, so only ask it about adds. */
struct later_events {
    const struct model *model;
    struct list latest; /* struct latest, which later_events.c defines */
    bool sorted, watching;
    struct arena arena;
};
void later_events_free(struct later_events *later);

/* From this call on, only what can overrule a watched event is remembered, so memory does not grow
 * with the stream. Watch all events before the first batch. The event's ids are borrowed. */
void later_events_watch(struct later_events *later, const struct event *event);

/* Reads an unmerged batch. Batches must come in stream order. This has the form of a callback for
 * retained_read, and never fails. */
bool later_events_read(void *later, struct batch *batch, struct error *error);
void later_events_read_forgets(struct later_events *later, const struct batch *batch);

bool later_events_overrule(struct later_events *later, const struct event *event);

/* For a caller that has more undos than fit in memory, and sorts them by pair instead. Call it with
 * each event of one pair, in stream order. `first_add` starts zeroed, and ends as the pair's first
 * add that is not overruled. If there is none, its `adds` is false. */
void later_events_fold(struct later_events *later, struct event *first_add,
                       const struct event *next);

/* Whether a dead letter comes before this forget, and names its target or user. `event` is the
 * letter's description. It applies to undos too, since a forget erases every trace of the id. */
bool forget_covers_dead_letter(const struct admin_command *forget, const struct model *model,
                               struct entry_id entry, const char *event);

#endif
