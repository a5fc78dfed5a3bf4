/* The step of a commit that moves counters by the rows that came and went. */
#ifndef MYSQL_COUNTERS_H
#define MYSQL_COUNTERS_H

#include "model/batch.h"
#include "mysql/connection.h"

/* Follows db_write_rows. If a counter refuses to move, this sets its events aside and fails with
 * ERROR_CONFLICT, since their rows must be undone. */
MUST_CHECK bool db_move_counters(struct db *db, struct batch *batch, struct part *part,
                                 struct error *error);

#endif
