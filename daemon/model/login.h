/* What the config says of the login caches. As in model/relation.h, the config owns all of it. */
#ifndef MODEL_LOGIN_H
#define MODEL_LOGIN_H

#include "model/relation.h"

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

#endif
