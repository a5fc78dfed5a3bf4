/* What the config says of the login caches. As in model/relation.h, the config owns all of it.
 *
 * The stream entries about login tickets. No I/O.
 *
 *   op ticket_issue  ticket T user U expiry MS
 *   op ticket_logout ticket T
 *
 * A ticket's first row stays its only one, and any logout ends it for good. So these can be cut
 * into batches anywhere, and stored again. */
#ifndef MODEL_LOGIN_H
#define MODEL_LOGIN_H

#include "model/event.h"

/* Bytes in the values of one cached row. */
enum { ROW_BYTES_MAX = 64 * 1024 };

/* A table whose rows are cached by the value of one column. */
struct row_cache {
    const char *name;   /* "row:user", or "ticket" */
    const char *origin; /* `likesync.conf:14: rows "user"`, for errors */
    const char *table;
    struct column id;
    struct list columns; /* struct column */
    int64_t ttl_ms, no_ttl_ms;
    /* bound */
    bool bound;
    struct table_info info;
    struct id_rule id_rule;
};

struct ticket_table {
    struct row_cache cache; /* first, so that one leads to the other. Its id is the ticket. */
    struct column user;
    struct time_column expiry;
    struct status status; /* on while the ticket is valid */
    /* bound */
    struct id_rule user_rule;
};

/* An id in a cache. The lists that reads take start with this, and are sorted by it. */
struct row_key {
    const struct row_cache *cache;
    const char *id;
    const char *mark; /* under which it waits for a fill: see lua/caches.lua */
};

struct cell {
    struct span value; /* `bytes` is NULL for SQL's NULL */
    bool too_long;
};

struct cached_row {
    struct row_key key;
    struct cell *cells; /* one for each column; NULL if there is no such row */
};

struct ticket {
    struct row_key key;
    const char *user; /* NULL if there is no such row */
    int64_t expiry_ms;
    bool logged_out;
};

/* NULL unless this is the cache of tickets. */
const struct ticket_table *row_cache_tickets(const struct row_cache *cache);

/* For list_sort and list_find. */
int row_key_compare(const void *a, const void *b);

struct ticket_event {
    struct entry_id entry;
    const char *ticket;
    const char *user; /* NULL for a logout */
    int64_t expiry_ms;
    bool dead; /* as a dead letter */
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
