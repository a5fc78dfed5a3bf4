/* The whole config. docs/settings.md describes each setting. */
#ifndef CONFIG_LOAD_H
#define CONFIG_LOAD_H

#include "base/findings.h"
#include "mysql/connection.h"

/* Adds the path of the config that was installed with this program. */
void config_add_installed_path(struct text *path);

/* Return NULL with an ERROR_INPUT. `path` only names the text in errors. */
struct config *config_open_file(const char *path, struct error *error);
struct config *config_open_string(const char *path, const char *text, struct error *error);
void config_close(struct config *config);

/* Binds every relation and login cache that fits its tables. It fails only if MySQL does. No other
 * thread may use the model meanwhile. */
MUST_CHECK bool db_bind_tables(struct db *db, struct config *config, struct findings *findings,
                               struct error *error);

/* The same, unless that is done, but fails unless all of them fit. */
MUST_CHECK bool db_bind(struct db *db, struct config *config, struct error *error);

#endif
