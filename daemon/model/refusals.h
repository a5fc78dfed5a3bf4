/* Decides whether MySQL refuses some events, or every write of their kind. No I/O.
 *
 * A trigger that bans one user and a trigger that freezes the table give the same error. The
 * first must make a dead letter, and the second must stall the stream. What tells them apart is
 * whether a later write of the same kind succeeds, so only the refusals since the last success are
 * in doubt. */
#ifndef MODEL_REFUSALS_H
#define MODEL_REFUSALS_H

#include "model/batch.h"

enum refusal_cause {
    REFUSED_BY_CONSTRAINT, /* or by a column's type */
    REFUSED_BY_TRIGGER,
    REFUSED_FOR_PARTITION, /* The table has no partition for the row. */
};

struct refusal {
    size_t write_kind;
    enum refusal_cause cause;
    struct entry_id entry;
    const char *user; /* for a logout, the ticket */
    const char *reason;
};

/* The refusals of one kind of write since it last succeeded. Starts zeroed. */
struct refusal_run {
    size_t count;
    struct id user; /* of the first */
    bool several_users;
    struct entry_id proven_to; /* This entry was accepted in a trial, which ends earlier doubts. */
};

/* From the most certain to the least. */
enum blame {
    BLAME_EVENTS,      /* Make dead letters. */
    BLAME_EVENTS_SOON, /* The same, unless other users are refused too in the next moments. */
    BLAME_UNKNOWN,     /* Stall, until these or later events are accepted. */
    BLAME_TABLE,       /* Stall, until these events are accepted. */
};

/* The kinds of write are each relation's adds and undos, and the tickets' issues and logouts. They
 * are numbered from 0. `relation` is NULL for tickets. */
size_t write_kind_count(const struct model *model);
size_t write_kind_of(const struct model *model, const struct relation *relation, bool adds);
const struct relation *write_kind_relation(const struct model *model, size_t write_kind);
bool write_kind_adds(size_t write_kind);

/* Record that MySQL has refused the event, which the caller makes a dead letter. */
void refusals_note(struct batch *batch, const struct event *event, enum refusal_cause cause,
                   const char *reason);
void refusals_note_ticket(struct batch *batch, const struct ticket_event *event,
                          enum refusal_cause cause, const char *reason);

bool refusals_exceed_max(const struct batch *batch);

/* The last entry of this kind that MySQL has accepted, or 0-0. The batch's rows and counters must
 * be written, and batch_apply must not have run. */
struct entry_id refusals_last_accepted(const struct batch *batch, size_t write_kind);

/* Continues `run` with such a batch. Unless the result is BLAME_EVENTS, sets `example`. */
enum blame refusals_judge(const struct batch *batch, size_t write_kind, struct refusal_run *run,
                          const struct refusal **example);

#endif
