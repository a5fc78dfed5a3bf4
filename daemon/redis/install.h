/* Puts likesync's functions and their settings into Redis. */
#ifndef REDIS_INSTALL_H
#define REDIS_INSTALL_H

#include "redis/connection.h"

/* Fails with ERROR_INPUT if a later release has written this stream's bookkeeping. */
MUST_CHECK bool redis_check_format(struct redis *redis, struct error *error);

/* Fails with ERROR_INPUT if the stream's events go to a database of another name. */
MUST_CHECK bool redis_check_database(struct redis *redis, struct error *error);

/* The library serves the whole server, so a newer one is left in place. */
MUST_CHECK bool redis_install_library(struct redis *redis, struct error *error);

/* Needs a bound model. If someone other than `owner` holds the lease, their settings stay, and
 * `in_force` says whether they are the same as ours. */
MUST_CHECK bool redis_install_settings(struct redis *redis, const char *owner, bool *in_force,
                                       struct error *error);

/* Says whether the functions work with this bound model. */
MUST_CHECK bool redis_has_settings(struct redis *redis, bool *in_force, struct error *error);

#endif
