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

/* Everything in `table`, its list too, is stored in `arena`. */
MUST_CHECK bool db_describe_table(struct db *db, const char *name, struct arena *arena,
                                  struct table_info *table, struct error *error);

/* Binds every relation to its tables, unless that is done. No other thread may use them meanwhile.
 */
MUST_CHECK bool db_bind(struct db *db, struct config *config, struct error *error);

/* Creates the tables that are missing, and adds their names to `created`, with commas. */
MUST_CHECK bool db_create_tables(struct db *db, struct text *created, struct error *error);

#endif
