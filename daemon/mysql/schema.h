/* What tables the database has. */
#ifndef MYSQL_SCHEMA_H
#define MYSQL_SCHEMA_H

#include "model/bind.h"
#include "mysql/connection.h"

/* The format of the likesync_* tables, or 0 if they are missing. Fails with ERROR_INPUT if a later
 * release has written them. */
MUST_CHECK bool db_read_format(struct db *db, int64_t *format, struct error *error);

/* The same, but fails with ERROR_SCHEMA if they are missing. */
MUST_CHECK bool db_require_own_tables(struct db *db, struct error *error);

/* Binds every relation and login cache that fits its tables. It fails only if MySQL does. No other
 * thread may use the model meanwhile. */
MUST_CHECK bool db_fit(struct db *db, struct config *config, struct findings *findings,
                       struct error *error);

/* The same, unless that is done, but fails unless all of them fit. */
MUST_CHECK bool db_bind(struct db *db, struct config *config, struct error *error);

/* Creates the tables that are missing, and adds their names to `created`, with commas. */
MUST_CHECK bool db_create_tables(struct db *db, struct text *created, struct error *error);

#endif
