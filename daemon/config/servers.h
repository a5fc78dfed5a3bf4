/* The groups `redis` and `mysql`: where a server is, and how to log in to it. */
#ifndef CONFIG_SERVERS_H
#define CONFIG_SERVERS_H

#include "base/settings.h"
#include "model/config.h"

extern const struct setting redis_server_settings[], mysql_server_settings[];

/* Follows settings_read. Checks that the settings go together, and fetches the passwords. */
MUST_CHECK bool server_complete(struct source *source, const char *name,
                                struct server_config *server, struct error *error);

#endif
