/* Reads the rows that are cached whole. */
#ifndef MYSQL_CACHED_ROWS_H
#define MYSQL_CACHED_ROWS_H

#include "model/login.h"
#include "mysql/connection.h"

/* Sets the cells of each (struct cached_row, sorted, of one cache), and stores them in `arena`. */
MUST_CHECK bool db_read_cached_rows(struct db *db, const struct list *rows, struct arena *arena,
                                    struct error *error);

#endif
