/* The step of a commit that carries out an order to prune or to forget. */
#ifndef FLUSH_REMOVAL_H
#define FLUSH_REMOVAL_H

#include "model/batch.h"
#include "mysql/connection.h"

/* Moves the counters that a forgotten user was in. A target's own is left to its recount.
 * An order that MySQL refuses becomes a dead letter. */
MUST_CHECK bool db_remove_rows(struct db *db, struct batch *batch,
                               const struct admin_command *order, struct error *error);

#endif
