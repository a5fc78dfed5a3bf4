/* Walks through a relation's tables for `reconcile`, a page at a time and with no lock. */
#ifndef MYSQL_AUDIT_H
#define MYSQL_AUDIT_H

#include "mysql/read.h"

/* Either end may be NULL. Both are in it. */
struct id_range {
    const char *from, *to;
};

/* A target that has rows. */
struct group {
    struct tally tally; /* first, so that a list of groups is a list of tallies */
    int64_t pairs, rows;
};

/* Adds the next page of them, sorted, each with its tally read in the same snapshot. The list is
 * stored in `arena`. If `complete` is true before the first page and still after the last, there
 * is nothing for db_read_rowless to find. Start with false where there is no counter. */
MUST_CHECK bool db_read_groups(struct db *db, const struct relation *relation,
                               struct id_range range, struct bookmark *bookmark,
                               struct arena *arena, struct list *groups, bool *complete,
                               struct error *error);

/* Of the next page of targets, adds those that have no row but a counter other than 0, as groups.
 */
MUST_CHECK bool db_read_rowless(struct db *db, const struct relation *relation,
                                struct id_range range, struct bookmark *bookmark,
                                struct arena *arena, struct list *groups, struct error *error);

/* Takes a lock that lasts as long as the connection, unless another has it. */
MUST_CHECK bool db_try_reconcile_lock(struct db *db, bool *taken, struct error *error);

#endif
