/* A thread that takes the leader's connection to Redis for the length of one transaction. It
 * settles `leader->stored`, if there is one. Then, if the stream has more, it reads what follows
 * the transaction's batch into `leader->ahead`. So no more than two batches are in memory. */
#ifndef JOBS_RELAY_H
#define JOBS_RELAY_H

#include "jobs/leader.h"

#include <pthread.h>
#include <semaphore.h>

struct relay {
    struct leader *leader;
    struct entry_id last; /* of the transaction's batch */
    bool reads, ok;
    struct error error;
    pthread_t thread;
    sem_t settled;
};

void relay_start(struct relay *relay, struct leader *leader, const struct batch *batch);

/* Returns true once the settle has ended, however that was, or false after so many seconds. */
bool relay_await_settle(struct relay *relay, int seconds);

MUST_CHECK bool relay_finish(struct relay *relay, struct error *error);

#endif
