/* Stores a batch: rows, counters, dead letters and the checkpoint, in one transaction.
 *
 * The transaction first locks the checkpoint row, and goes on only if that is as this leader left
 * it. So whatever happens to leaders and connections, an entry is stored once. */
#ifndef FLUSH_COMMIT_H
#define FLUSH_COMMIT_H

#include "model/batch.h"
#include "model/checkpoint.h"
#include "mysql/connection.h"

/* The first half writes the rows. The second has the counters, since the application waits while
 * its posts are locked.
 *
 * After both, the checkpoint has moved, unless the batch is `repeated`, and the batch's pairs,
 * tallies and tickets say what MySQL now holds. After ERROR_CONFLICT nothing is stored, and the
 * same batch can be tried again. After any other failure the outcome is unknown, since the reply to
 * COMMIT may be what was lost: the row says. */
MUST_CHECK bool db_begin_commit(struct db *db, const struct checkpoint *checkpoint,
                                struct batch *batch, struct error *error);
MUST_CHECK bool db_finish_commit(struct db *db, struct checkpoint *checkpoint, struct batch *batch,
                                 struct error *error);

/* For a batch that is stored already: only reads what MySQL holds for those three. */
MUST_CHECK bool db_read_committed_batch(struct db *db, const struct checkpoint *checkpoint,
                                        struct batch *batch, struct error *error);

#endif
