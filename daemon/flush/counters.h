/* The steps of a commit that write counters.
 *
 * A trigger may keep a counter already, and a user who may not create triggers cannot see it. So
 * each counter is read before and after. If one did not move by exactly its rows, the batch is
 * tried again "carefully": with its targets locked from the start, adding only what is still
 * missing. */
#ifndef FLUSH_COUNTERS_H
#define FLUSH_COUNTERS_H

#include "model/batch.h"
#include "mysql/connection.h"

/* Follows db_store_rows, and leaves the new counts and gains in the targets. Fails with
 * ERROR_CONFLICT if the batch needs another try: a careful one, or one without the events of a
 * counter that refused. */
MUST_CHECK bool db_move_counters(struct db *db, struct batch *batch, struct relation_batch *part,
                                 struct error *error);

/* Sets the counters of the targets that are marked for it from their rows. */
MUST_CHECK bool db_recount(struct db *db, struct batch *batch, struct relation_batch *part,
                           struct error *error);

#endif
