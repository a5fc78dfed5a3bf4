/* TLS to Redis, for which hiredis must have come with hiredis_ssl. */
#ifndef REDIS_TLS_H
#define REDIS_TLS_H

#include "model/config.h"

#include <hiredis.h>

/* Fails with ERROR_INPUT in a build without it. */
MUST_CHECK bool tls_is_built_in(struct error *error);

/* Shakes hands, and fails unless the certificate is from the config's CA and is for this host. */
MUST_CHECK bool tls_begin(redisContext *context, const struct tls_config *tls, const char *host,
                          struct error *error);

#endif
