/* Calls the functions that applications call. */
#ifndef REDIS_FUNCTION_H
#define REDIS_FUNCTION_H

#include "redis/connection.h"

#include <jansson.h>

/* Calls likesync_<name> with these strings. Returns its reply, with null for nil, which the caller
 * must release; or NULL on failure. */
MUST_CHECK json_t *redis_call_function(struct redis *redis, const char *name,
                                       const struct list *arguments, struct error *error);

#endif
