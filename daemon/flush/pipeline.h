/* The pipeline is a thread that borrows the leader's connection to Redis for the length of one
 * transaction. It settles `leader->stored`, if any. Then, if the streams have more entries, it
 * reads the next batch into `leader->ahead`. */
#ifndef FLUSH_PIPELINE_H
#define FLUSH_PIPELINE_H

#include "leader/leader.h"

/* `batch` is the one that the transaction stores. */
struct pipeline *pipeline_start(struct leader *leader, const struct batch *batch);

/* Returns true once the settle has ended, even in failure. Returns false if that takes so long that
 * MySQL is about to close the transaction's connection as idle. */
bool pipeline_await_settle(struct pipeline *pipeline);

/* Call it when the transaction has ended. Waits for the thread, and frees the pipeline. */
MUST_CHECK bool pipeline_finish(struct pipeline *pipeline, struct error *error);

#endif
