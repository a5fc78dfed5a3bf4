/* Backoff for a job that retries for ever. It logs an outage's start and end, not every retry. */
#ifndef BASE_OUTAGE_H
#define BASE_OUTAGE_H

#include "base/error.h"

#include <stdint.h>

struct outage {
    const char *job; /* for the log; the rest starts zeroed */
    int64_t began_ms, delay_ms, logged_ms;
    struct error logged;
};

/* Notes a failure, and returns how long to wait before the next try. */
int64_t outage_failed(struct outage *outage, const struct error *error);

/* Notes a success. */
void outage_over(struct outage *outage);

#endif
