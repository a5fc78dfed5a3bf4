/* The steps of a commit that make a relation's rows what its changes ask for. Both set aside the
 * events that cannot be stored. */
#ifndef MYSQL_ROWS_H
#define MYSQL_ROWS_H

#include "model/batch.h"
#include "mysql/connection.h"

/* Leaves in each change's pair, and in each target's tally, what MySQL holds before the batch. */
MUST_CHECK bool db_look_at_rows(struct db *db, struct batch *batch, struct part *part,
                                struct error *error);

/* Fails with ERROR_CONFLICT if someone else has changed one of the rows since that look. */
MUST_CHECK bool db_write_rows(struct db *db, struct batch *batch, struct part *part,
                              struct error *error);

/* Both of those, but it takes a short cut where a unique key would tell: the pairs that look new
 * are inserted without a look. If MySQL then refuses anything, this fails with ERROR_CONFLICT, and
 * looks at all pairs until many in a row have been new. */
MUST_CHECK bool db_store_rows(struct db *db, struct batch *batch, struct part *part,
                              struct error *error);

#endif
