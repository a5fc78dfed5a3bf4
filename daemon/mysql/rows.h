/* The step of a commit that makes a relation's rows what its changes ask for. */
#ifndef MYSQL_ROWS_H
#define MYSQL_ROWS_H

#include "model/batch.h"
#include "mysql/connection.h"

/* Leaves in each change's pair what MySQL held before. Sets aside the events that cannot be stored.
 * Fails with ERROR_CONFLICT if someone else changes one of the rows meanwhile. */
MUST_CHECK bool db_write_rows(struct db *db, struct batch *batch, struct part *part,
                              struct error *error);

#endif
