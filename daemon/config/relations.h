/* Reads the model: `types`, `relations` and `received`. Each of the three that the file leaves out
 * comes from the default config.
 *
 * Reads a relation's `pairs`: which rows of which table are its own. */
#ifndef CONFIG_RELATIONS_H
#define CONFIG_RELATIONS_H

#include "model/config.h"

MUST_CHECK bool relations_read(struct config *config, struct error *error);
void relations_free(struct model *model);

#endif
