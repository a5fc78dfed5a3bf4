/* The leader's two steps in Redis: to read a batch, and to settle it.
 *
 * A thread that takes the leader's connection to Redis for the length of one transaction. It
 * settles `leader->stored`, if there is one. Then, if the stream has more, it reads what follows
 * the transaction's batch into `leader->ahead`. So no more than two batches are in memory.
 *
 * Takes batches from the stream to MySQL, and then settles them in the cache.
 *
 * The last leader may have died between a commit and the end of its settle. So entries up to the
 * checkpoint are only settled, with their pairs' states read from MySQL. Later ones are committed
 * first.
 *
 * In a backlog both servers work at once, since a relay (jobs/relay.h) settles one batch and reads
 * another while MySQL stores the one between them. */
#ifndef FLUSH_FLUSH_H
#define FLUSH_FLUSH_H

#include "leader/leader.h"

/* ---- flush.c */

/* Stores one batch. Sets `more` if that did not reach the end of the stream: it may then be
 * left for the next call to settle. */
MUST_CHECK bool flush_batch(struct leader *leader, bool *more, struct error *error);

/* Settles the batch that was left, if any. */
MUST_CHECK bool flush_settle(struct leader *leader, struct error *error);

/* At the end of a term, frees the batches that are under way. */
void flush_abandon(struct leader *leader);

/* For a resume: stores all that the stream has up to the checkpoint, recounts the targets, and asks
 * for a resync. It settles nothing, as the cache never goes back. To do this twice does no harm. */
MUST_CHECK bool flush_again(struct leader *leader, struct error *error);

/* ---- settle.c */

/* Leaves MySQL alone if the batch knows its gains. */
MUST_CHECK bool step_settle(struct leader *leader, struct batch *batch, struct error *error);

#endif
