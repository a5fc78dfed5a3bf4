/* Reads and writes the stream's row in the MySQL table likesync_checkpoint. A missing row or table
 * reads as a zeroed checkpoint. A caller that begins a transaction here must end it, at worst with
 * db_rollback. */
#ifndef LEADER_CHECKPOINT_ROW_H
#define LEADER_CHECKPOINT_ROW_H

#include "model/checkpoint.h"
#include "mysql/connection.h"

MUST_CHECK bool db_read_checkpoint(struct db *db, struct checkpoint *checkpoint,
                                   struct error *error);

/* Begins a snapshot, and reads the checkpoint in it. */
MUST_CHECK bool db_begin_snapshot(struct db *db, struct checkpoint *checkpoint,
                                  struct error *error);

/* Begins a transaction that locks the row, so that no other leader can commit. */
MUST_CHECK bool db_lock_checkpoint(struct db *db, struct checkpoint *checkpoint,
                                   struct error *error);

/* The same, but fails with ERROR_TERM_ENDED unless the row is as this leader left it. */
MUST_CHECK bool db_hold_checkpoint(struct db *db, const struct checkpoint *ours,
                                   struct error *error);

/* Replaces the row that db_lock_checkpoint `found`, and commits. */
MUST_CHECK bool db_commit_checkpoint(struct db *db, const struct checkpoint *found,
                                     const struct checkpoint *next, struct error *error);

#endif
