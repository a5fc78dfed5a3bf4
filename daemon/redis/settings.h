/* The model as the Redis functions read it, in lua/sites.lua. */
#ifndef REDIS_SETTINGS_H
#define REDIS_SETTINGS_H

#include "model/relation.h"

/* JSON that is the same for the same bound model. Free it with free(). */
char *redis_settings(const struct model *model);

#endif
