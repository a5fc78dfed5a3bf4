/* The two kinds whose keys hold a number: a target's count, and the likes that an author has
 * received. views/count.lua reads and writes the keys, and count.c fills one that has expired. */
#ifndef VIEWS_COUNT_H
#define VIEWS_COUNT_H

#include "mysql/connection.h"

/* Sets the count of each author (struct total, sorted) to the likes that MySQL says they have
 * received, and `exists` to whether they have written anything. */
MUST_CHECK bool db_read_received(struct db *db, const struct list *authors, struct error *error);

#endif
