/* Writes one chunk of a replay: a merged batch with one add for each pair that should hold. */
#ifndef MYSQL_MISSING_H
#define MYSQL_MISSING_H

#include "model/batch.h"
#include "mysql/connection.h"

/* Only reads. After it, change_inserts says which rows are missing and can be added. A row that is
 * switched off counts as missing only if it `revives`. */
MUST_CHECK bool db_find_missing_rows(struct db *db, struct batch *batch, bool revives,
                                     struct error *error);

/* Adds them, recounts their targets and those that are marked already, and commits the transaction
 * that holds the checkpoint. */
MUST_CHECK bool db_add_missing_rows(struct db *db, struct batch *batch, struct error *error);

#endif
