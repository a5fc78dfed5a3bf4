/* The pipeline is a thread that borrows the leader's connection to Redis for the length of one
 * transaction. It settles `leader->stored`, if any. Then, if the streams have more entries, it
 * reads the next batch into `leader->ahead`. */
#include "base/fault.h"
#include "base/thread.h"
#include "flush/feed.h"
#include "flush/flush.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

struct pipeline {
    struct leader *leader;
    const struct batch *batch; /* The commit changes it, so read only what read_new_batch needs. */
    bool reads_ahead;
    pthread_t thread;
    sem_t settled;
    atomic_bool transaction_ended;
    bool ok;
    struct error error;
};

/* The transaction waits only for the cache. The feed is appended while it updates the counters. */
static bool settle_stored(struct pipeline *pipeline, struct error *error)
{
    struct leader *leader = pipeline->leader;
    struct batch *stored = leader->stored;
    bool ok = !stored || settle_cache(leader, stored, error);
    sem_post(&pipeline->settled);
    ok = ok && feed_append(leader, stored, error) &&
         (!stored || settle_finish(leader, stored, error));
    batch_free(stored);
    leader->stored = NULL;
    return ok;
}

static bool read_ahead(struct pipeline *pipeline, struct error *error)
{
    struct leader *leader = pipeline->leader;
    leader->ahead = batch_new(&leader->daemon->config->model);
    if (!read_new_batch(leader, pipeline->batch, leader->ahead, error))
        return false;
    /* Once both servers wait for this thread, the merge is left to the batch's commit. */
    if (!pipeline->transaction_ended)
        batch_merge(leader->ahead);
    fault_point("after-read-ahead");
    return true;
}

static void *run(void *argument)
{
    struct pipeline *pipeline = argument;
    heartbeat_begin(LOOP_SYNC); /* The sync loop may be waiting for this thread. */
    pipeline->ok = settle_stored(pipeline, &pipeline->error) &&
                   (!pipeline->reads_ahead || read_ahead(pipeline, &pipeline->error));
    return NULL;
}

struct pipeline *pipeline_start(struct leader *leader, const struct batch *batch)
{
    struct pipeline *pipeline = memory_new(sizeof *pipeline);
    pipeline->leader = leader;
    pipeline->batch = batch;
    pipeline->reads_ahead = batch->more;
    sem_init(&pipeline->settled, 0, 0);
    pipeline->thread = thread_start(run, pipeline);
    return pipeline;
}

bool pipeline_await_settle(struct pipeline *pipeline)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += DB_WRITER_IDLE_SECONDS - 1;
    while (sem_timedwait(&pipeline->settled, &deadline) != 0)
        if (errno != EINTR)
            return false;
    sem_post(&pipeline->settled); /* for the commit's next try */
    return true;
}

bool pipeline_finish(struct pipeline *pipeline, struct error *error)
{
    pipeline->transaction_ended = true;
    pthread_join(pipeline->thread, NULL);
    bool ok = pipeline->ok;
    if (!ok)
        *error = pipeline->error;
    sem_destroy(&pipeline->settled);
    free(pipeline);
    return ok;
}
