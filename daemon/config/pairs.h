/* Reads a relation's `pairs`: which rows of which table are its own. */
#ifndef CONFIG_PAIRS_H
#define CONFIG_PAIRS_H

#include "config/source.h"
#include "model/relation.h"

MUST_CHECK bool pairs_read(struct source *source, const config_setting_t *group,
                           struct pair_table *pairs, struct error *error);

/* Fails if the two would overwrite each other's rows. The text follows `relation`'s origin. */
MUST_CHECK bool pairs_check_apart(const struct relation *relation, const struct relation *other,
                                  struct error *error);

#endif
