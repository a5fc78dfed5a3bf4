/* Takes one batch from the stream to MySQL, and then settles it in the cache.
 *
 * The last leader may have died between a commit and the end of its settle. So entries up to the
 * checkpoint are only settled, with their pairs' states read from MySQL. Later ones are committed
 * first. */
#ifndef JOBS_FLUSH_H
#define JOBS_FLUSH_H

#include "jobs/leader.h"

/* Sets `more` if the batch did not reach the end of the stream. */
MUST_CHECK bool flush_batch(struct leader *leader, bool *more, struct error *error);

/* For a resume: stores all that the stream has up to the checkpoint, recounts the targets, and asks
 * for a resync. It settles nothing, as the cache never goes back. To do this twice does no harm. */
MUST_CHECK bool flush_again(struct leader *leader, struct error *error);

#endif
