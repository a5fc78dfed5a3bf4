/* Opens one connection to Redis or to a Sentinel: TCP or a socket, then TLS, then the login.
 *
 * Asks Sentinel which Redis is the primary. For one thread. */
#ifndef REDIS_CONNECT_H
#define REDIS_CONNECT_H

#include "model/config.h"

#include <hiredis.h>

/* ---- connect.c */

struct connect_options {
    const char *socket; /* or else: */
    struct endpoint endpoint;
    const struct tls_config *tls;
    const struct login *login;
    int64_t db, timeout_ms;
};

/* Returns NULL on failure. The error does not say where it was. */
redisContext *redis_open_context(const struct connect_options *dial, struct error *error);

/* Describes the failure of a connection. Returns false. */
bool redis_fail_context(const redisContext *context, int64_t timeout_ms, struct error *error);

struct primary {
    char host[256];
    int64_t port;
};

/* Starts zeroed. */
struct sentinel {
    redisContext *context; /* to the one that answered last, which is: */
    size_t index;
};

/* Tries each in turn. */
MUST_CHECK bool sentinel_find_primary(struct sentinel *sentinel, const struct server_config *server,
                                      struct primary *primary, struct error *error);
void sentinel_close(struct sentinel *sentinel);

/* ---- tls.c */

/* Fails with ERROR_INPUT in a build without it. */
MUST_CHECK bool tls_is_built_in(struct error *error);

/* Shakes hands, and fails unless the certificate is from the config's CA and is for this host. */
MUST_CHECK bool tls_begin(redisContext *context, const struct tls_config *tls, const char *host,
                          struct error *error);

#endif
