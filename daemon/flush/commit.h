/* Stores a batch: rows, counters, dead letters and the checkpoint, in one transaction.
 *
 * The transaction first locks the checkpoint row, and goes on only if the row is as this leader
 * left it. So whatever happens to leaders and connections, an entry is stored once. */
#ifndef FLUSH_COMMIT_H
#define FLUSH_COMMIT_H

#include "model/batch.h"
#include "model/checkpoint.h"
#include "mysql/connection.h"

/* ---- commit.c */

enum { COMMIT_TRIES = 6 };

/* The steps of the transaction: write the rows and tickets, update the counters, and commit.
 * Counters come late because the application waits while its posts are locked.
 *
 * After all three, the checkpoint has moved (unless the batch is `repeated`), and the batch's
 * pairs, totals and tickets match MySQL. After ERROR_CONFLICT nothing is stored, and the same batch
 * can be tried again. After any other failure the reply to COMMIT may have been lost, so only the
 * checkpoint row can tell whether the batch is stored.
 *
 * They leave db_limit_lock_waits on, which saves the next commit a round trip. */
MUST_CHECK bool db_begin_commit(struct db *db, const struct checkpoint *checkpoint,
                                struct batch *batch, struct error *error);
MUST_CHECK bool db_move_all_counters(struct db *db, struct batch *batch, struct error *error);
MUST_CHECK bool db_finish_commit(struct db *db, struct checkpoint *checkpoint, struct batch *batch,
                                 struct error *error);

/* Follows the last step that ran. Rolls back whatever is not committed, and sets `met_lock`. */
void db_end_commit(struct db *db, struct batch *batch);

/* For a batch that is stored already: reads its pairs, totals and tickets from MySQL. */
MUST_CHECK bool db_read_committed_batch(struct db *db, const struct checkpoint *checkpoint,
                                        struct batch *batch, struct error *error);

/* ---- rows.c */

/* Deletes the pairs' rows, or marks them inactive if the table has a status column. */
void sql_clear_pairs(struct text *sql, const struct relation *relation, const struct list *pairs);

/* The other statements that write rows. They are public so that `check` can test them. */
void sql_insert_pairs(struct text *sql, const struct relation *relation,
                      const struct list *changes);
void sql_reactivate_pairs(struct text *sql, const struct relation *relation,
                          const struct list *changes);

/* Writes the changes, whose pairs have been read with db_look_at_rows. Fails with ERROR_CONFLICT if
 * someone else has changed one of the rows since then. */
MUST_CHECK bool db_write_rows(struct db *db, struct batch *batch,
                              struct relation_batch *relation_batch, struct error *error);

/* Reads the pairs and writes the changes of all relations. If a table has a unique key, pairs that
 * look new are inserted without being read first. If MySQL then refuses anything, this fails with
 * ERROR_CONFLICT, and later calls read every pair until many in a row have been new. */
MUST_CHECK bool db_store_rows(struct db *db, struct batch *batch, struct error *error);

/* Makes dead letters of the change's adds or undos, which the last statement was refused for, with
 * the reason in `refusal`. Returns whether the batch may go on: see refusals_exceed_max. */
MUST_CHECK bool db_reject_change(const struct db *db, struct batch *batch, struct change *change,
                                 bool adds, const struct error *refusal);

/* ---- known_targets.c */

/* Takes a merged batch, and the one that was committed just before it. */
void batch_take_known_targets(struct batch *batch, const struct batch *stored);
void batch_forget_known_targets(struct batch *batch);

/* ---- bulk_insert.c */

/* May put the changes in another order, and insert the rows of the first ones. Sets `inserted` to
 * their number. It stops short of a row that MySQL refuses, which is no failure. */
MUST_CHECK bool db_insert_in_bulk(struct db *db, const struct relation *relation,
                                  struct list *changes, size_t *inserted, struct error *error);

/* ---- exclusive.c */

/* Whether a unique key keeps another relation from having the same pair as this one. */
bool relation_is_exclusive(const struct model *model, const struct relation *relation);

/* Rejects each add that comes while an earlier event of the batch, or a row that it has read, gives
 * the pair to such a relation. */
void batch_reject_excluded_adds(struct batch *batch);

/* For an insert that has met a duplicate key. If such a relation has the pair active, rejects
 * `change->add`. If it has an inactive row, takes that over for the caller to reactivate. Sets
 * `resolved` in both cases. */
MUST_CHECK bool db_resolve_exclusion(struct db *db, struct batch *batch, struct change *change,
                                     bool *resolved, struct error *error);

/* ---- counters.c */

/* The statements that write counters. They are public so that `check` can test them. */
void sql_create_counters(struct text *sql, const struct relation *relation,
                         const struct list *targets);
void sql_move_counters(struct text *sql, const struct relation *relation,
                       const struct list *targets);

/* Follows db_store_rows, and leaves each target's new count and `count_change` in the batch. Fails
 * with ERROR_CONFLICT if the batch needs another try: with its targets locked, or without the
 * events whose counter MySQL refused to update. */
MUST_CHECK bool db_move_counters(struct db *db, struct batch *batch,
                                 struct relation_batch *relation_batch, struct error *error);

/* The same for all user counters. The first reads them, after the batch's targets and before any
 * row is written. The second follows the targets' counters, since a trigger on those may move them.
 */
MUST_CHECK bool db_look_at_users(struct db *db, struct batch *batch, struct error *error);
MUST_CHECK bool db_move_user_counters(struct db *db, struct batch *batch, struct error *error);

/* For each target with `recount` set, counts its rows and sets its counter. */
MUST_CHECK bool db_recount(struct db *db, struct batch *batch,
                           struct relation_batch *relation_batch, struct error *error);

/* ---- removal.c */

/* Carries out the batch's prunes and forgets, and sets their `outcome`. Lowers the counters that
 * included the removed pairs. A command that MySQL refuses becomes a dead letter. */
MUST_CHECK bool db_remove_rows(struct db *db, struct batch *batch, int64_t term,
                               struct error *error);

/* For a prune or a forget that is stored already: sets its `outcome` from the rows that remain. */
MUST_CHECK bool db_read_removal(struct db *db, struct batch *batch, struct admin_command *command,
                                struct error *error);

#endif
