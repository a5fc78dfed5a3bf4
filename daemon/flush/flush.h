/* Takes batches from the stream to MySQL, and then settles them in the cache.
 *
 * The previous leader may have died between a commit and the end of its settle. So entries up to
 * the checkpoint are only settled, with their pairs read from MySQL. Later entries are committed
 * first.
 *
 * In a backlog both servers work at once: while MySQL stores one batch, a second thread (the
 * pipeline) settles the batch before it and then reads the batch after it. So at most two batches
 * are in memory. Under heavy traffic, too, the pipeline takes over a settle that is still running
 * when the next batch is due. */
#ifndef FLUSH_FLUSH_H
#define FLUSH_FLUSH_H

#include "leader/leader.h"

/* ---- flush.c */

/* Stores one batch. Sets `more` if the stream has further entries. A batch that has to wait (see
 * stall.h) counts as such. May leave the batch in `leader->stored`, for the next call to settle. */
MUST_CHECK bool flush_batch(struct leader *leader, bool *more, struct error *error);

/* Settles the batch that flush_batch left unsettled, if any. */
MUST_CHECK bool flush_settle(struct leader *leader, struct error *error);

/* At the end of a term, frees the batches that are under way. */
void flush_abandon(struct leader *leader);

/* Removes all the rows that a committed prune or forget has left, in one transaction. */
MUST_CHECK bool flush_remaining_rows(struct leader *leader, const struct admin_command *command,
                                     struct error *error);

/* For flush_again: merges and commits a batch that is not settled afterwards. */
MUST_CHECK bool flush_commit(struct leader *leader, struct batch *batch, struct error *error);

/* ---- pipeline.c */

/* `batch` is the one that the transaction stores. */
struct pipeline *pipeline_start(struct leader *leader, const struct batch *batch);

/* Returns true once the settle has ended, even in failure. Returns false if that takes so long that
 * MySQL is about to close the transaction's connection as idle. */
bool pipeline_await_settle(struct pipeline *pipeline);

/* Call it when the transaction has ended. Waits for the thread, and frees the pipeline. */
MUST_CHECK bool pipeline_finish(struct pipeline *pipeline, struct error *error);

/* ---- read.c */

/* Reads the next batch to commit, and does not merge it. `previous` is the batch before it, if
 * that is not settled yet, or else NULL. */
MUST_CHECK bool read_new_batch(const struct leader *leader, const struct batch *previous,
                               struct batch *batch, struct error *error);

/* Adds a run of entries that follow `after`, up to `until` at most. Sets the batch's `more`, and
 * does not merge it. */
MUST_CHECK bool read_run(const struct leader *leader, struct batch *batch,
                         const struct partition *partition, struct entry_id after,
                         struct entry_id until, struct error *error);

/* The same, for a run whose commit adds its changes to the change feed. */
MUST_CHECK bool read_announced_run(const struct leader *leader, struct batch *batch,
                                   const struct partition *partition, struct entry_id after,
                                   struct entry_id until, struct error *error);

/* ---- catch_up.c */

/* Whether MySQL has entries that are not settled, other than those of `leader->stored`. */
bool catch_up_is_due(const struct leader *leader);
MUST_CHECK bool catch_up_settle(struct leader *leader, struct error *error);

/* ---- again.c */

/* For a resume: stores the retained entries up to the checkpoint again, repairs their counters, and
 * asks for a resync. Settles nothing, because the cache's position never moves back. Safe to
 * repeat. */
MUST_CHECK bool flush_again(struct leader *leader, struct error *error);

/* ---- forget_copies.c */

/* Appends some of the copies that leader_poll has found to be owed. */
MUST_CHECK bool forget_copies_append(const struct leader *leader, struct error *error);

/* ---- user_views.c */

/* Follows the election and any resume. Sets the leader's `repeats_users` if the last batch's users
 * are still to be settled, and user_views_finish must follow that. */
MUST_CHECK bool user_views_begin_term(struct leader *leader, struct error *error);

/* `of_removal`: the batch has the pairs that a forget or a prune has removed. */
MUST_CHECK bool user_views_settle(const struct leader *leader, struct batch *batch, bool of_removal,
                                  struct error *error);

/* Records in every partition that its users' views have this batch. */
MUST_CHECK bool user_views_finish(const struct leader *leader, struct entry_id batch,
                                  struct error *error);

/* ---- continuation.c */

/* For a command that is `unfinished`. It stays so only if this appends its continuation. */
MUST_CHECK bool continue_removal(struct leader *leader, struct admin_command *command,
                                 struct error *error);

/* ---- lookups.c: for targets in the selected partition */

/* Sets `state_seen` in their unsent changes. */
MUST_CHECK bool redis_look_for_states(struct redis *redis, const struct relation *relation,
                                      const struct list *targets, struct error *error);

MUST_CHECK bool redis_look_for_old_overlay(struct redis *redis, const struct relation *relation,
                                           const struct list *targets, bool *found,
                                           struct error *error);

/* ---- settle.c */

/* The batch's pairs and totals must match MySQL. Does not use the connection to MySQL if the batch
 * `knows_count_changes`. */
MUST_CHECK bool settle_cache(struct leader *leader, struct batch *batch, struct error *error);

/* Its first part: settles the users' views, and then the pairs until this time on the steady clock.
 * The batch records what is sent, so that a later call of either goes on from there. */
MUST_CHECK bool settle_until(const struct leader *leader, struct batch *batch, int64_t stop_ms,
                             struct error *error);

/* Records the batch as settled, once the cache and the change feed have all of it. */
MUST_CHECK bool settle_finish(struct leader *leader, const struct batch *batch,
                              struct error *error);

/* Settles only the batch's pairs, which clears their writes from the overlay. */
MUST_CHECK bool settle_without_counts(struct leader *leader, struct batch *batch,
                                      struct error *error);

#endif
