/* Reads the settings `rows`, `tickets` and `captchas` into the model. */
#ifndef CONFIG_LOGIN_H
#define CONFIG_LOGIN_H

#include "config/source.h"
#include "model/relation.h"

MUST_CHECK bool login_read(struct source *source, struct model *model, struct error *error);

#endif
