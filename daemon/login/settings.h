/* Reads the settings `rows`, `tickets` and `captchas` into the model. */
#ifndef LOGIN_SETTINGS_H
#define LOGIN_SETTINGS_H

#include "base/findings.h"
#include "base/settings.h"
#include "model/login.h"

MUST_CHECK bool login_read(struct source *source, struct model *model, struct error *error);

/* The same for cached rows, and for the tickets. */
bool row_cache_bind(struct row_cache *cache, struct findings *findings);
bool ticket_table_bind(struct ticket_table *table, struct findings *findings);

#endif
