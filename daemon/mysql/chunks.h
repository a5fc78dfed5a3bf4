/* Runs one kind of statement over a long list, a chunk at a time.
 *
 * A chunk is halved while its statement is too long for the server, or while the server refuses its
 * values. So one bad row in an INSERT of 1,000 is found in about ten halvings, and the rest are
 * stored. After each success, the chunk size doubles again. */
#ifndef MYSQL_CHUNKS_H
#define MYSQL_CHUNKS_H

#include "mysql/connection.h"

struct chunks {
    const struct relation *relation;
    const struct list *items;
    size_t most;   /* items in a chunk */
    void *context; /* for the callbacks */

    /* Writes the statement for one chunk. It may be called while the chunk before it runs. */
    void (*build)(struct text *sql, const struct relation *relation, const struct list *chunk);

    /* Optional: reads the result of a chunk's statement. */
    bool (*done)(struct db *db, const struct chunks *chunks, const struct list *chunk,
                 struct error *error);

    /* Optional: handles an item that MySQL refuses even on its own, for the reason in `error`.
     * InnoDB has undone only that statement, not the transaction. Returns whether to go on. */
    bool (*refused)(struct db *db, const struct chunks *chunks, void *item, struct error *error);
};

MUST_CHECK bool db_run_chunks(struct db *db, const struct chunks *chunks, struct error *error);

#endif
