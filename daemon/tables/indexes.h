/* What a table's indexes can do for a relation. No I/O. */
#ifndef TABLES_INDEXES_H
#define TABLES_INDEXES_H

#include "model/relation.h"

/* Whether a unique key allows the relation no more than one row for a pair. */
bool index_keeps_pairs_unique(const struct pair_table *pairs);

/* For a unique key that can refuse the row of a new pair: the pair's or the `where` column that it
 * lacks. Else NULL. */
const char *index_lacks_column(const struct pair_table *pairs, const struct index_info *index);

/* Whether a unique key can refuse an undo, by letting a pair have one row that holds and one that
 * does not. */
bool index_includes_status(const struct pair_table *pairs, const struct index_info *index);

/* Whether an index finds the relation's rows by the column `first`, and then, unless `second` is
 * NULL, in the order of that one. */
bool index_finds_rows(const struct pair_table *pairs, const char *first, const char *second);

bool index_starts_with(const struct table_info *table, const char *column);
bool index_has_part_of(const struct table_info *table, const char *column);

#endif
