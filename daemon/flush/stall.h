/* What the leader does when MySQL is up and a batch cannot be committed: someone holds a lock that
 * it needs, or MySQL refuses events and may be refusing all of their kind (model/refusals.h).
 *
 * The batch is rolled back, and is read from the stream again for each try. No event overtakes it,
 * because the checkpoint can only say that all entries up to one are stored. */
#ifndef FLUSH_STALL_H
#define FLUSH_STALL_H

#include "leader/leader.h"

/* A stall's state outlasts the leader's terms. */
struct stall *stall_new(const struct config *config);
void stall_free(struct stall *stall);

/* Each refusal costs a statement, during which the batch's rows stay locked. So a commit gives up
 * after `stall_refusals_max` of them, and batches are then small. They double with each commit. */
size_t stall_batch_size(const struct stall *stall);
size_t stall_refusals_max(const struct stall *stall);

/* Call this once the batch's rows and counters are written. Fails with ERROR_REFUSED unless the
 * events that MySQL has refused are to become dead letters. */
MUST_CHECK bool stall_check_refusals(struct stall *stall, const struct batch *batch,
                                     struct error *error);

/* Call this after the batch has failed with `error`, and is rolled back. Returns true if the leader
 * can stay in its term and try again. */
MUST_CHECK bool stall_examine(struct leader *leader, const struct batch *batch,
                              struct error *error);

/* If the last try met a lock, waits a moment for it. If it is still held, reports it,
 * and stall_is_on_lock stays true. Fails only as stall_check_duration does. */
MUST_CHECK bool stall_await_lock(struct leader *leader, struct error *error);

bool stall_is_on_lock(const struct stall *stall);

/* A daemon waits without limit. A drain or a command fails with the `reason`, once a stall has
 * lasted for MySQL's `timeout`. `since_ms` is by the steady clock. */
MUST_CHECK bool stall_check_duration(const struct daemon_context *daemon, int64_t since_ms,
                                     const char *reason, struct error *error);

/* Call this after a commit. */
void stall_end(struct leader *leader);

#endif
