/* The statements that write a relation's tables. Each list is sorted and not empty. No I/O.
 *
 * The steps of a commit that make a relation's rows what its changes ask for. Both set aside the
 * events that cannot be stored. */
#ifndef FLUSH_ROWS_H
#define FLUSH_ROWS_H

#include "model/batch.h"
#include "mysql/connection.h"

/* Deletes their rows, or switches them off if the table has a status. */
void sql_clear_pairs(struct text *sql, const struct relation *relation, const struct list *pairs);

/* Fails with ERROR_CONFLICT if someone else has changed one of the rows since that look. */
MUST_CHECK bool db_write_rows(struct db *db, struct batch *batch, struct relation_batch *part,
                              struct error *error);

/* Both of those, but it takes a short cut where a unique key would tell: the pairs that look new
 * are inserted without a look. If MySQL then refuses anything, this fails with ERROR_CONFLICT, and
 * looks at all pairs until many in a row have been new. */
MUST_CHECK bool db_store_rows(struct db *db, struct batch *batch, struct relation_batch *part,
                              struct error *error);

#endif
