/* Tests the config against both servers. */
#ifndef JOBS_CHECK_H
#define JOBS_CHECK_H

#include "base/findings.h"
#include "mysql/connection.h"
#include "redis/connection.h"

/* Finds all that it can. A server that fails is a finding too, and then so is this. */
MUST_CHECK bool check_run(struct config *config, struct findings *findings, struct error *error);

/* The same for a daemon, in two steps, since a paused one leaves MySQL alone. They log the
 * findings, and fail only if a server does or the daemon cannot start. The second binds the model,
 * and looks at only a sample of the keys. */
MUST_CHECK bool check_redis_at_start(struct redis *redis, struct error *error);
MUST_CHECK bool check_data_at_start(struct config *config, struct redis *redis, struct db *db,
                                    struct error *error);

#endif
