/* Puts likesync's functions and their settings into Redis.
 *
 * The model as the Redis functions read it, in lua/sites.lua. */
#ifndef API_INSTALL_H
#define API_INSTALL_H

#include "redis/connection.h"

/* The library serves the whole server, so a newer one is left in place. */
MUST_CHECK bool redis_install_library(struct redis *redis, struct error *error);

/* Needs a bound model. If someone other than `owner` holds the lease, their settings stay, and
 * `in_force` says whether they are the same as ours. */
MUST_CHECK bool redis_install_settings(struct redis *redis, const char *owner, bool *in_force,
                                       struct error *error);

/* Says whether the functions work with this bound model. */
MUST_CHECK bool redis_has_settings(struct redis *redis, bool *in_force, struct error *error);

#endif
