/* A run of stream entries, reduced to one change for each pair and sorted by key. No I/O.
 *
 * However a pair's events alternate, they come to at most two steps: clear the pair if any of them
 * undoes it, then add it if they end on an add. That is why batches can be cut anywhere.
 *
 * Orders take effect after all of a batch's events, so a batch takes no event after an order. */
#ifndef MODEL_BATCH_H
#define MODEL_BATCH_H

#include "model/login.h"

struct change {
    struct pair pair;   /* first, so that a list of changes is a list of pairs */
    struct list events; /* struct event, in stream order */
    bool clears;
    struct event *add; /* the first after the last undo, or NULL */
};

struct target {
    struct total total;  /* first, so that a list of targets is a list of tallies */
    struct list changes; /* struct change */
    bool recount;
    int64_t least;        /* as in an order */
    int64_t delta, goal;  /* what the commit adds to its counter, and what that should come to */
    int64_t count_change; /* by how much its count rose, whoever moved the counter */
};

/* One relation's share of a batch. */
struct relation_batch {
    const struct relation *relation;
    struct list events, changes, targets;
};

struct dead_letter {
    struct entry_id entry;
    const char *event, *reason; /* printable ASCII */
    bool retried;               /* It takes the place of an earlier letter. */
};

struct batch {
    const struct model *model;
    struct entry_id first, last; /* While it is empty, `last` is the entry that it follows. */
    size_t entry_count, admin_command_count;
    bool more;                /* The stream had entries after it. */
    bool closed;              /* It has refused an entry. */
    bool lock_targets;        /* See mysql/counters.h. */
    bool guessed_wrong;       /* See mysql/rows.h. */
    bool repeated;            /* Its entries were stored once before. */
    bool already_committed;   /* It is stored already, and only to be settled. */
    bool knows_count_changes; /* It has just been committed, and its targets' gains are all that it
                                 did. */
    int64_t began_ms;         /* when it was read, by the steady clock */
    int64_t rows_added, rows_removed;   /* once it is applied */
    struct relation_batch *relations;   /* one for each of the model's relations */
    struct list ticket_events, tickets; /* struct ticket_event, struct ticket_change */
    struct list admin_commands, dead_letters;
    size_t dead_letter_bytes;
    struct arena arena; /* owns everything above */
};

struct batch *batch_new(const struct model *model, struct entry_id after);
void batch_free(struct batch *batch); /* takes NULL */

/* An entry that is no valid event or order becomes a dead letter. One that belongs in the next
 * batch closes this one. */
void batch_add(struct batch *batch, const struct entry *entry);

/* For an event that is not from the stream. It is copied, with its ids. */
void batch_add_event(struct batch *batch, const struct event *event);

/* Builds the changes and targets. Call it once, after the last entry. */
void batch_merge(struct batch *batch);

/* Turns the change's adds, or its undos, into dead letters, and reduces what is left. */
void batch_reject_change(struct batch *batch, struct change *change, bool adds, const char *reason);
void batch_reject_first_add(struct batch *batch, struct change *change, const char *reason);
void batch_reject_admin_command(struct batch *batch, const struct admin_command *order,
                                const char *reason);
void batch_reject_ticket(struct batch *batch, struct ticket_event *event, const char *reason);

/* What must happen to the pair's row, given `change->pair` as it was before the batch. */
bool change_deletes(const struct change *change);
bool change_inserts(const struct change *change);

/* Whether nothing suggests that the pair has a row, and the change only adds one. */
bool change_looks_new(const struct change *change);

/* What that adds to its target's count. */
int change_delta(const struct change *change);

/* Moves each change's pair from before the batch to after it. */
void batch_apply(struct batch *batch);

/* A sorted tally for each author of its targets, with the sum of their gains. The caller releases
 * the list. It is empty if the application keeps the likes received. */
struct list batch_list_authors(struct batch *batch);

#endif
