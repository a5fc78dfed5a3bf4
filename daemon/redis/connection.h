/* A connection to Redis, for one thread. It connects when first used, and again after a failure. */
#ifndef REDIS_CONNECTION_H
#define REDIS_CONNECTION_H

#include "config/config.h"

struct redis *redis_new(const struct config *config);
void redis_free(struct redis *redis);

void redis_disconnect(struct redis *redis);

/* With Sentinel, the next call first asks whether its server is still the primary. */
void redis_doubt_primary(struct redis *redis);

const struct config *redis_config(const struct redis *redis);
const struct model *redis_model(const struct redis *redis);

#endif
