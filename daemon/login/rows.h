/* Reads the rows that are cached whole. */
#ifndef LOGIN_ROWS_H
#define LOGIN_ROWS_H

#include "views/view.h"

/* Sets the cells of each (struct cached_row, sorted, of one cache), and stores them in `arena`. */
MUST_CHECK bool db_read_cached_rows(struct db *db, const struct list *rows, struct arena *arena,
                                    struct error *error);

/* Both skip a key that was dropped since it was asked for. */
MUST_CHECK bool redis_fill_rows(const struct fill *fill, const struct list *rows,
                                struct error *error);

#endif
