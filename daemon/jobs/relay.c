#include "jobs/relay.h"

#include "base/pulse.h"
#include "base/thread.h"
#include "jobs/flush.h"
#include "jobs/steps.h"

#include <errno.h>
#include <time.h>

static void *run(void *argument)
{
    struct relay *relay = argument;
    struct leader *leader = relay->leader;
    pulse_begin(LOOP_SYNC); /* which may be waiting for this thread */
    relay->ok = flush_settle(leader, &relay->error);
    sem_post(&relay->settled);
    if (relay->ok && relay->reads) {
        leader->ahead = batch_new(&leader->team->config->model, relay->last);
        relay->ok = step_read(leader, leader->ahead, ENTRY_ID_END, &relay->error);
    }
    return NULL;
}

void relay_start(struct relay *relay, struct leader *leader, const struct batch *batch)
{
    *relay = (struct relay){leader, batch->last, .reads = batch->more};
    sem_init(&relay->settled, 0, 0);
    relay->thread = thread_start(run, relay);
}

bool relay_await_settle(struct relay *relay, int seconds)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += seconds;
    while (sem_timedwait(&relay->settled, &deadline) != 0)
        if (errno != EINTR)
            return false;
    sem_post(&relay->settled);
    return true;
}

bool relay_finish(struct relay *relay, struct error *error)
{
    pthread_join(relay->thread, NULL);
    sem_destroy(&relay->settled);
    if (!relay->ok)
        *error = relay->error;
    return relay->ok;
}
