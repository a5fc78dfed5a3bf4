/* Asks MySQL what a table looks like. */
#ifndef TABLES_DESCRIBE_H
#define TABLES_DESCRIBE_H

#include "mysql/connection.h"

/* Everything in `table`, its lists too, is stored in `arena`. */
MUST_CHECK bool db_describe_table(struct db *db, const char *name, struct arena *arena,
                                  struct table_info *table, struct error *error);

/* The format of the likesync_* tables, or 0 if they are missing. Fails with ERROR_INPUT if a later
 * release has written them. */
MUST_CHECK bool db_read_format(struct db *db, int64_t *format, struct error *error);

/* The same, but fails with ERROR_SCHEMA if they are missing. */
MUST_CHECK bool db_require_own_tables(struct db *db, struct error *error);

#endif
