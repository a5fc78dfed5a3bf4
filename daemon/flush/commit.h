/* Stores a batch: rows, counters, dead letters and the checkpoint, in one transaction.
 *
 * The transaction first locks the checkpoint row, and goes on only if that is as this leader left
 * it. So whatever happens to leaders and connections, an entry is stored once. */
#ifndef FLUSH_COMMIT_H
#define FLUSH_COMMIT_H

#include "model/batch.h"
#include "model/checkpoint.h"
#include "mysql/connection.h"

/* ---- commit.c */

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

/* ---- rows.c */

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

/* ---- counters.c */

/* Follows db_store_rows, and leaves the new counts and gains in the targets. Fails with
 * ERROR_CONFLICT if the batch needs another try: a careful one, or one without the events of a
 * counter that refused. */
MUST_CHECK bool db_move_counters(struct db *db, struct batch *batch, struct relation_batch *part,
                                 struct error *error);

/* Sets the counters of the targets that are marked for it from their rows. */
MUST_CHECK bool db_recount(struct db *db, struct batch *batch, struct relation_batch *part,
                           struct error *error);

/* ---- removal.c */

/* Moves the counters that a forgotten user was in. A target's own is left to its recount.
 * An order that MySQL refuses becomes a dead letter. */
MUST_CHECK bool db_remove_rows(struct db *db, struct batch *batch,
                               const struct admin_command *order, struct error *error);

#endif
