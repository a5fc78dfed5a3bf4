/* What tables the database has. */
#ifndef CONFIG_BIND_H
#define CONFIG_BIND_H

#include "base/findings.h"
#include "mysql/connection.h"

/* Binds every relation and login cache that fits its tables. It fails only if MySQL does. No other
 * thread may use the model meanwhile. */
MUST_CHECK bool db_bind_tables(struct db *db, struct config *config, struct findings *findings,
                               struct error *error);

/* The same, unless that is done, but fails unless all of them fit. */
MUST_CHECK bool db_bind(struct db *db, struct config *config, struct error *error);

#endif
