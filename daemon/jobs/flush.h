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

#endif
