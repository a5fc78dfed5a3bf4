/* A run of stream entries, reduced to one change for each pair and sorted by key. No I/O.
 *
 * However a pair's events alternate, they come to at most two steps: clear the pair if any of them
 * undoes it, then add it if they end on an add. That is why batches can be cut anywhere. */
#ifndef MODEL_BATCH_H
#define MODEL_BATCH_H

#include "model/event.h"
#include "model/facts.h"

struct change {
    struct pair pair;   /* first, so that a list of changes is a list of pairs */
    struct list events; /* struct event, in stream order */
    bool clears, adds;
    int64_t at_ms; /* of the first add after the last undo */
};

struct target {
    struct tally tally;  /* first, so that a list of targets is a list of tallies */
    struct list changes; /* struct change */
    int64_t delta;       /* what the commit adds to its counter */
};

/* One relation's share of a batch. */
struct part {
    const struct relation *relation;
    struct list events, changes, targets;
};

struct dead_letter {
    struct entry_id entry;
    const char *event, *reason; /* printable ASCII */
};

struct batch {
    const struct model *model;
    struct entry_id after, last; /* it holds the entries in (after, last] */
    size_t entry_count;
    struct part *parts; /* one for each of the model's relations */
    struct list dead_letters;
    size_t dead_letter_bytes;
    struct arena arena; /* owns everything above */
};

struct batch *batch_new(const struct model *model, struct entry_id after);
void batch_free(struct batch *batch);

/* An entry that is no valid event becomes a dead letter. */
void batch_add(struct batch *batch, const struct entry *entry);

/* Builds the changes and targets. Call it once, after the last entry. */
void batch_merge(struct batch *batch);

/* Turns the change's adds, or its undos, into dead letters, and reduces what is left. */
void batch_set_aside(struct batch *batch, struct change *change, bool adds, const char *reason);

/* What must happen to the pair's row, given `change->pair` as it was before the batch. */
bool change_deletes(const struct change *change);
bool change_inserts(const struct change *change);

/* What that adds to its target's count. */
int change_delta(const struct change *change);

/* Moves each change's pair from before the batch to after it. */
void batch_apply(struct batch *batch);

#endif
