/* The whole config. docs/settings.md describes each setting. */
#ifndef CONFIG_LOAD_H
#define CONFIG_LOAD_H

#include "model/config.h"

/* Adds the path of the config that was installed with this program. */
void config_add_installed_path(struct text *path);

/* Return NULL with an ERROR_INPUT. `path` only names the text in errors. */
struct config *config_open_file(const char *path, struct error *error);
struct config *config_open_string(const char *path, const char *text, struct error *error);
void config_close(struct config *config);

#endif
