/* What the leader does when MySQL is up and a batch cannot be committed: someone holds a lock that
 * it needs, or MySQL refuses events and may be refusing all of their kind (model/refusals.h).
 *
 * The batch is rolled back, and is read from the stream again for each try. No event overtakes it,
 * because the checkpoint can only say that all entries up to one are stored. */
#ifndef FLUSH_STALL_H
#define FLUSH_STALL_H

#include "leader/leader.h"

/* A stall's state outlasts the leader's terms. */
struct stall *stall_new(const struct model *model);
void stall_free(struct stall *stall);

/* Call this once the batch's rows and counters are written. Fails with ERROR_REFUSED unless the
 * events that MySQL has refused are to become dead letters. */
MUST_CHECK bool stall_check_refusals(struct stall *stall, const struct batch *batch,
                                     struct error *error);

/* Call this after the batch has failed with `error`, and is rolled back. Returns true if the leader
 * can stay in its term and try again. */
MUST_CHECK bool stall_examine(struct leader *leader, const struct batch *batch,
                              struct error *error);

/* If the last try met a lock, waits a moment for it. Reports it and returns false if it is still
 * held. */
bool stall_await_lock(struct leader *leader);

bool stall_is_on_lock(const struct stall *stall);

/* Call this after a commit. */
void stall_end(struct leader *leader);

#endif
