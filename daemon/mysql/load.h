/* LOAD DATA LOCAL from memory. It spares the server from parsing each value as SQL, but it skips or
 * alters a row that an INSERT would refuse, and a server or a proxy may not allow it. So a load
 * that is not perfect is undone, and the caller inserts those rows instead. */
#ifndef MYSQL_LOAD_H
#define MYSQL_LOAD_H

#include "mysql/connection.h"

bool db_can_load(const struct db *db);

/* Begins the statement. The caller adds the columns, and any SET. */
void sql_begin_load(struct text *sql, const char *table);

struct load_rows {
    size_t count;
    /* Writes some of the rows from `first` on, each as "value,value;". Returns how many. */
    size_t (*write)(const void *context, size_t first, struct text *text);
    const void *context;
};

/* Runs `db->sql` in the open transaction. Sets `loaded` if it has stored every row as it is, and
 * otherwise stores none. After a failure, the transaction must be rolled back. */
MUST_CHECK bool db_load(struct db *db, const struct load_rows *rows, bool *loaded,
                        struct error *error);

#endif
