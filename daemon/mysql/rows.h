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

#endif
