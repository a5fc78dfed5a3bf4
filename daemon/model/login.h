/* Plain data for the login caches (see login/): their settings, their rows, and the stream entries
 * about tickets. No I/O. As in relation.h, the config owns the settings.
 *
 *   op ticket_issue  ticket T user U expiry MS
 *   op ticket_logout ticket T
 *
 * Only a ticket's first issue creates a row, and any logout is final. So these entries can be cut
 * into batches anywhere, and storing them twice does no harm. */
#ifndef MODEL_LOGIN_H
#define MODEL_LOGIN_H

#include "model/event.h"

/* The limit on the sum of the values in one cached row. */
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
    struct row_cache cache; /* first, for row_cache_tickets; its id is the ticket */
    struct column user;
    struct time_column expiry;
    struct status status; /* on while the ticket is valid */
    /* bound */
    struct id_rule user_rule;
};

/* An id in a cache. Cached rows and tickets start with this, and their lists are sorted by it. */
struct row_key {
    const struct row_cache *cache;
    const char *id;
    const char *mark; /* the time at which its fill was requested: see login/cache.lua */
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

struct ticket_event {
    struct entry_id entry;
    const char *ticket;
    const char *user; /* NULL for a logout */
    int64_t expiry_ms;
    bool dead; /* The event has become a dead letter. */
};

/* The merged events of one ticket. */
struct ticket_change {
    struct ticket ticket;                /* first, so that a list of changes is a list of tickets */
    struct ticket_event *issue, *logout; /* the first of each, or NULL */
};

/* The ticket table that this cache belongs to, or NULL for a cache of ordinary rows. */
const struct ticket_table *row_cache_tickets(const struct row_cache *cache);

/* For list_sort and list_find. */
int row_key_compare(const void *a, const void *b);

bool is_ticket_entry(const struct entry *entry);

/* Copies the event's strings into `arena`. No error quotes the ticket. */
MUST_CHECK bool ticket_event_decode(const struct model *model, const struct entry *entry,
                                    struct arena *arena, struct ticket_event *event,
                                    struct error *error);

/* Appends the event's fields to `text`, with the ticket hidden. */
void ticket_event_describe(const struct ticket_event *event, struct text *text);

/* Sorts the events, and returns one ticket_change for each ticket. The result is in `arena`. */
struct list ticket_events_merge(const struct ticket_table *table, struct list *events,
                                struct arena *arena);

#endif
