/* Reads views and their key templates, and adds them to the config's model. */
#ifndef CONFIG_VIEWS_H
#define CONFIG_VIEWS_H

#include "base/settings.h"
#include "model/config.h"

/* The views in a relation's group. */
MUST_CHECK bool views_read(struct source *source, const config_setting_t *group,
                           struct config *config, struct relation *relation, struct error *error);

/* Call it after the relations: the view exists only if one of them has authors. */
MUST_CHECK bool views_read_received(struct source *source, struct config *config,
                                    struct error *error);

#endif
