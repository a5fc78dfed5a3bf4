/* Runs one kind of statement over a long list, a piece at a time. A piece is halved while its
 * statement is too long for the server, or while the server refuses its values. */
#ifndef MYSQL_PIECES_H
#define MYSQL_PIECES_H

#include "mysql/query.h"

struct pieces {
    const struct relation *relation;
    const struct list *items;
    size_t most; /* in a piece */
    void *context;

    void (*build)(struct text *sql, const struct relation *relation, const struct list *piece);

    /* Optional: takes the result of a piece. */
    bool (*done)(struct db *db, const struct pieces *pieces, const struct list *piece,
                 struct error *error);

    /* Optional: takes an item that is refused on its own, for the reason in `error`. Returns
     * whether to go on. InnoDB has undone that statement, and nothing else. */
    bool (*refused)(struct db *db, const struct pieces *pieces, void *item, struct error *error);
};

MUST_CHECK bool db_run_pieces(struct db *db, const struct pieces *pieces, struct error *error);

#endif
