/* A batch is the stream entries that MySQL stores in one transaction: a run of them from each
 * partition that has any. This module decodes the entries and merges them: all the events for one
 * pair become one change. It does no I/O.
 *
 * However a pair's events alternate, they come to at most two steps. Clear the pair if any event
 * undoes it. Then add it if the last event is an add. For one user and one post:
 *
 *   events, in stream order         clears   add       if MySQL has the pair   if it does not
 *   like1 like2                     no       like1     nothing                 insert
 *   like1 unlike                    yes      none      delete                  nothing
 *   like1 unlike like2 like3        yes      like2     delete, then insert     insert
 *
 * The row gets the time of `add`. The result is the same as from storing the events one by one, so
 * the stream can be cut into batches anywhere.
 *
 * Changes are sorted by target and user, and grouped by target. So a thousand likes of one post
 * need only one update of its counter.
 *
 * Admin commands take effect after all of a batch's events. To keep the stream's order, the first
 * event after a command closes the batch, and starts the next one. */
#ifndef MODEL_BATCH_H
#define MODEL_BATCH_H

#include "model/checkpoint.h"
#include "model/login.h"

/* The merged events of one pair. */
struct change {
    struct pair pair;   /* first, so that a list of changes is a list of pairs */
    struct list events; /* struct event, in stream order */
    struct event *add;  /* the first add after the last undo, or NULL */
    int gain;        /* what the commit added to the number of active pairs: set by batch_apply */
    bool clears;     /* at least one event is an undo */
    bool state_seen; /* Just before the settle, its state was cached: see flush/lookups.c. */
    bool active_so_far; /* while the events are followed one by one: see flush/exclusive.c */
};

/* The changes of one target, such as a post. */
struct target {
    struct total total;  /* first, so that a list of targets is a list of totals */
    struct list changes; /* struct change */
    int64_t least;       /* for a recount: see struct admin_command */
    int64_t delta,
        goal; /* what the commit adds to the counter, and the value expected after that */
    int64_t count_change; /* how much the count rose, whether likesync or a trigger moved it */
    struct target *next_spelling; /* see spellings_resolve */
    size_t changes_sent;          /* by the settle so far */
    bool is_second_spelling;
    bool is_known; /* `total` is from the batch before: see flush/known_targets.c. */
    bool is_sent;  /* The settle has sent all of it. */
    bool recount;  /* set the counter from the rows */
};

/* The part of a batch that belongs to one relation. */
struct relation_batch {
    const struct relation *relation;
    struct list events, changes, targets;
    bool guessed; /* The pairs that look new were not read: see flush/rows.c. */
};

/* What commits have learned, for later ones. Starts zeroed. */
struct commit_hints {
    bool met_trigger; /* A trigger updates a counter, so commits must lock their targets first. */
    bool met_trigger_write; /* A trigger writes something, so commits must read the users. */
    bool met_old_pair;      /* A pair looked new and had a row: see flush/rows.c. */
    size_t new_pairs;       /* how many pairs since then looked new and were new */
};

/* An entry that cannot be stored, and goes to the table likesync_dead_letter. */
struct dead_letter {
    const struct partition *partition;
    struct entry_id entry;
    const char *event, *reason; /* printable ASCII */
    bool retried;               /* replaces an earlier dead letter */
};

/* What a run adds to its partition's change feed: see feed.h. */
struct run_feed {
    struct feed_progress *progress; /* NULL if the run announces nothing */
    struct entry_id announced_to;   /* The feed has the changes up to this entry already. */
    struct list parts;              /* struct feed_part */
};

/* The entries that a batch takes from one partition's stream. */
struct run {
    const struct partition *partition;
    struct epoch epoch;          /* of that stream; set only for a commit */
    struct entry_id after;       /* the entry before the run */
    struct entry_id first, last; /* In an empty run, `last` is `after`. */
    size_t entry_count, admin_command_count;
    struct run_feed feed;
};

struct batch {
    const struct model *model;
    struct list runs;
    struct run *run; /* the last of those, which batch_add adds to */
    /* In all runs. The second also counts the invalid and dropped ones, which `admin_commands`
     * lacks. */
    size_t entry_count, admin_command_count;
    size_t next_turn;         /* which of the leader's partitions the next batch begins with */
    struct entry_id position; /* of the main row (see checkpoint.h), once the batch is committed */
    size_t size_max;          /* a limit on the entries: see flush/read.c. */
    int64_t entries_left;     /* about how many the streams have after this batch */
    bool more;                /* The streams had further entries. */
    bool closed;              /* An entry was left for the next batch, so no more can be added. */
    bool merged;              /* batch_merge has run. */
    bool lock_targets;        /* Lock the targets' rows before any write: see flush/counters.c. */
    bool users_unread;        /* The counters on users were not read: see flush/counters.c. */
    bool guessed_wrong;       /* An insert without a lookup hit a row: see flush/rows.c. */
    bool met_lock;            /* The last try to commit timed out on a lock. */
    bool repeated;            /* The entries were stored once before, and are stored again. */
    bool already_committed;   /* MySQL has the batch already, and only the settle is left. */
    bool knows_count_changes; /* The targets' `count_change` covers all that the commit did. */
    bool users_sent;          /* The settle has done the users' views. */
    int64_t began_ms;         /* when the batch was read, by the steady clock */
    int64_t trigger_writes;   /* With `users_unread`: db_count_trigger_writes, before any write. */
    int64_t rows_added, rows_removed;     /* set by batch_apply */
    struct relation_batch *relations;     /* one for each of the model's relations */
    struct relation_batch *user_counters; /* one for each of the model's: see batch_group_by_user */
    struct list cached_counters;          /* for the cached rows: see login/counters.c */
    struct list ticket_events, tickets;   /* struct ticket_event, struct ticket_change */
    struct list admin_commands, dead_letters;
    size_t dead_letter_bytes;
    size_t estimated_bytes;     /* see batch_memory.c */
    unsigned char *target_bits; /* for that estimate: which targets have had an event */
    struct list refusals;       /* struct refusal, in model/refusals.h */
    size_t refusals_max;        /* A commit gives up after more than this many, unless it is 0. */
    struct commit_hints hints;
    struct arena arena; /* owns everything above, except the targets of `user_counters` */
    struct arena users_arena;
};

/* The first has no run. The second has one, which follows the entry `after`. */
struct batch *batch_new(const struct model *model);
struct batch *batch_new_after(const struct model *model, const struct partition *partition,
                              struct entry_id after);
void batch_free(struct batch *batch); /* accepts NULL */

void batch_begin_run(struct batch *batch, const struct partition *partition, struct entry_id after);

/* Takes back the last batch_begin_run, whose run has stayed empty. */
void batch_drop_run(struct batch *batch);

/* Returns NULL if the batch has no run from this partition. */
struct run *batch_find_run(const struct batch *batch, const struct partition *partition);

/* The highest entry id of any run. */
struct entry_id batch_latest_entry(const struct batch *batch);

/* An entry that is not a valid event or admin command becomes a dead letter. An entry that belongs
 * in the next batch is not added, and sets `closed`. */
void batch_add(struct batch *batch, const struct entry *entry);

/* Adds a copy of an event that is not from the stream, such as a row of a dump. */
void batch_add_event(struct batch *batch, const struct event *event);

/* Builds the changes and targets. Call it once, after the last entry. */
void batch_merge(struct batch *batch);

/* Turns the change's adds, or its undos, into dead letters, and merges its other events again. */
void batch_reject_change(struct batch *batch, struct change *change, bool adds, const char *reason);

/* The same for one of its events. With a `reason` of NULL, drops it without a dead letter. */
void batch_reject_event(struct batch *batch, struct change *change, struct event *event,
                        const char *reason);

void batch_reject_admin_command(struct batch *batch, const struct admin_command *command,
                                const char *reason);
void batch_reject_ticket(struct batch *batch, struct ticket_event *event, const char *reason);

/* Changes are sorted, while their events lie in memory in stream order. This asks the CPU to load
 * the events of many changes at once, before a loop that would wait for each. */
void changes_prefetch(const struct list *changes);

/* What must happen to the pair's row, given `change->pair` as it was before the batch. */
bool change_deletes(const struct change *change);
bool change_inserts(const struct change *change);

/* The event that an insert or a delete stands for: `change->add`, or the last undo. */
struct event *change_event(const struct change *change, bool adds);

/* What the change adds to its target's count: -1, 0 or 1. */
int change_delta(const struct change *change);

/* Whether the change only adds the pair, and nothing suggests that the pair has a row already. */
bool change_looks_new(const struct change *change);

/* Updates each change's `pair` from its state before the batch to its state after it. */
void batch_apply(struct batch *batch);

/* Returns a sorted list with one total for each author of the batch's targets: the sum of their
 * `count_change`. The list is empty if the application writes the keys of likes received. It is
 * allocated in `arena`. */
struct list batch_list_authors(const struct batch *batch, struct arena *arena);

/* ---- batch_memory.c */

/* Adds an event's share to `estimated_bytes`. */
void batch_estimate_memory(struct batch *batch, const struct event *event);

/* ---- user_counters.c */

/* Sets the `targets` of each of the batch's `user_counters`: the users whose counter its changes or
 * recounts may move, each with those changes. The authors of its targets must have been read. */
void batch_group_by_user(struct batch *batch);

/* Frees those targets, which a settle does not need. */
void batch_drop_users(struct batch *batch);

/* The batch's part for a relation or for a user counter. */
struct relation_batch *batch_part(const struct batch *batch, const struct relation *relation);

/* ---- spellings.c: for an id that comes both as "Ann" and as "ANN" */

/* Each call returns another item of the sorted list that a row from MySQL belongs to, and then
 * NULL. `at` starts at 0. `value` is the row's id, as MySQL returned it. */
struct pair *spellings_next_pair(const struct list *pairs, const struct relation *relation,
                                 const struct pair *row, size_t *at);
struct total *spellings_next_total(const struct list *totals, const struct id_rule *rule,
                                   const char *value, size_t *at);

/* The last step of a merge, since a commit must change each row once.
 *
 * The spellings of one target are linked by `next_spelling`. The first moves or recounts the
 * counter for all of them, and the others get `is_second_spelling`.
 *
 * Of the spellings of one pair, the one with the earliest event is kept. The events of the others
 * become dead letters. */
void spellings_resolve(struct batch *batch, struct relation_batch *relation_batch);

#endif
