/* Runs one kind of statement over a long list, a piece at a time. A piece is halved while its
 * statement is too long for the server, or while the server refuses its values. */
#ifndef MYSQL_CHUNKS_H
#define MYSQL_CHUNKS_H

#include "mysql/connection.h"

struct chunks {
    const struct relation *relation;
    const struct list *items;
    size_t most; /* in a piece */
    void *context;

    void (*build)(struct text *sql, const struct relation *relation, const struct list *chunk);

    /* Optional: takes the result of a piece. */
    bool (*done)(struct db *db, const struct chunks *chunks, const struct list *chunk,
                 struct error *error);

    /* Optional: takes an item that is refused on its own, for the reason in `error`. Returns
     * whether to go on. InnoDB has undone that statement, and nothing else. */
    bool (*refused)(struct db *db, const struct chunks *chunks, void *item, struct error *error);
};

MUST_CHECK bool db_run_chunks(struct db *db, const struct chunks *chunks, struct error *error);

#endif
