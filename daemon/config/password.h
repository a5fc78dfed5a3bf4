#ifndef CONFIG_PASSWORD_H
#define CONFIG_PASSWORD_H

#include "config/config.h"
#include "config/source.h"

/* Sets the login's password from its file or variable, if the group names one. No error shows it.
 */
MUST_CHECK bool password_fetch(struct source *source, const config_setting_t *group,
                               struct login *login, struct error *error);

#endif
