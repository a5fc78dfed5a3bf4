#ifndef CONFIG_SECTIONS_H
#define CONFIG_SECTIONS_H

#include "base/settings.h"
#include "model/config.h"

/* ---- servers.c */

extern const struct setting redis_server_settings[], mysql_server_settings[];

/* Follows settings_read. Checks that the settings go together, and fetches the passwords. */
MUST_CHECK bool server_complete(struct source *source, const char *name,
                                struct server_config *server, struct error *error);

/* ---- relations.c */

MUST_CHECK bool relations_read(struct config *config, struct error *error);
void relations_free(struct model *model);

/* ---- views.c */

/* The views in a relation's group. */
MUST_CHECK bool views_read(struct source *source, const config_setting_t *group,
                           struct config *config, struct relation *relation, struct error *error);

/* Call it after the relations: the view exists only if one of them has authors. */
MUST_CHECK bool views_read_received(struct source *source, struct config *config,
                                    struct error *error);

#endif
