/* The stream entries about login tickets. No I/O.
 *
 *   op ticket_issue  ticket T user U expiry MS
 *   op ticket_logout ticket T
 *
 * A ticket's first row stays its only one, and any logout ends it for good. So these can be cut
 * into batches anywhere, and stored again. */
#ifndef MODEL_TICKET_EVENT_H
#define MODEL_TICKET_EVENT_H

#include "model/fields.h"
#include "model/login.h"

struct ticket_event {
    struct entry_id entry;
    const char *ticket;
    const char *user; /* NULL for a logout */
    int64_t expiry_ms;
    bool set_aside; /* as a dead letter */
};

struct ticket_change {
    struct ticket ticket;                /* first, so that a list of changes is a list of tickets */
    struct ticket_event *issue, *logout; /* the first of each, or NULL */
};

bool is_ticket_entry(const struct entry *entry);

/* The event's strings go into `arena`. No error quotes the ticket. */
MUST_CHECK bool ticket_event_decode(const struct model *model, const struct entry *entry,
                                    struct arena *arena, struct ticket_event *event,
                                    struct error *error);

/* Adds the fields, but not the ticket. */
void ticket_event_describe(const struct ticket_event *event, struct text *text);

/* Sorts the events, and returns a change for each of their tickets, all in `arena`. */
struct list ticket_events_merge(const struct ticket_table *table, struct list *events,
                                struct arena *arena);

#endif
