/* Opens one connection to Redis or to a Sentinel: TCP or a socket, then TLS, then the login. */
#ifndef REDIS_DIAL_H
#define REDIS_DIAL_H

#include "config/config.h"

#include <hiredis.h>

struct dial {
    const char *socket; /* or else: */
    struct endpoint endpoint;
    const struct tls_config *tls;
    const struct login *login;
    int64_t db, timeout_ms;
};

/* Returns NULL on failure. The error does not say where it was. */
redisContext *redis_dial(const struct dial *dial, struct error *error);

/* Describes the failure of a connection. Returns false. */
bool redis_fail_context(const redisContext *context, int64_t timeout_ms, struct error *error);

#endif
