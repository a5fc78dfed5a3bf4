/* Asks MySQL what a table looks like. */
#ifndef MYSQL_DESCRIBE_H
#define MYSQL_DESCRIBE_H

#include "model/table.h"
#include "mysql/connection.h"

/* Everything in `table`, its lists too, is stored in `arena`. */
MUST_CHECK bool db_describe_table(struct db *db, const char *name, struct arena *arena,
                                  struct table_info *table, struct error *error);

#endif
