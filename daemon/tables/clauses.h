/* The words that statements are made of. All that comes from a config or an event passes through
 * here. Sessions run with NO_BACKSLASH_ESCAPES, so a quote is the only special character. No I/O.
 */
#ifndef TABLES_CLAUSES_H
#define TABLES_CLAUSES_H

#include "model/relation.h"

/* "`a` IN (1,2)", over a list of tallies. */
void sql_add_ids(struct text *sql, const struct column *column, const struct list *totals);

/* "`kind` = 1 AND ": what marks the rows of this relation. It may be empty. */
void sql_add_own_rows(struct text *sql, const struct pair_table *table);

/* The same for those of its rows whose pair holds. */
void sql_add_active_rows(struct text *sql, const struct pair_table *table);

/* "`status` = 1", or "1" if there is no such column. */
void sql_add_is_active(struct text *sql, const struct status *status);

/* The assignment that switches a row on or off. */
void sql_add_status(struct text *sql, const struct status *status, bool on);

/* The number of a group's pairs: duplicate rows count once. */
void sql_add_count(struct text *sql, const struct pair_table *table, const struct column *member);

/* " FROM ... WHERE ...": a subquery's end, for the held rows of the target that is called t. */
void sql_add_rows_of_target(struct text *sql, const struct relation *relation);

/* The condition for a sorted list of pairs. */
void sql_add_pairs(struct text *sql, const struct pair_table *table, const struct list *pairs);

/* Whether to join such a list with the table instead. The optimizers take up to ten times as long
 * over a long condition as over the rows, but a join needs an index to find each pair. */
bool sql_should_join(const struct pair_table *table, const struct list *pairs);

/* " FROM ... WHERE ... AND ": the table's rows for those pairs, found in either way. */
void sql_add_from_pairs(struct text *sql, const struct pair_table *table, const struct list *pairs);

/* A row's time as epoch ms, and epoch ms as a value for that column. */
void sql_add_time_column(struct text *sql, const struct time_column *time);
void sql_add_time_value(struct text *sql, const struct time_column *time, int64_t at_ms);

/* Ends a WHERE with a page in the column's order, and with `distinct` one row for each value. */
void sql_add_page(struct text *sql, const struct column *column, bool distinct,
                  const struct pair *after, int64_t limit);

/* With no index in the order of the pairs, each page would sort all the rows again. The primary key
 * orders them too, also within any other index. */
bool sql_pages_by_key(const struct pair_table *table, const struct column *first,
                      const struct column *second);

/* Selects a page of a column's distinct values, each as: value, '', value. If `pairs` is given,
 * only its active rows count. */
void sql_select_distinct(struct text *sql, const char *table, const struct column *column,
                         const struct pair_table *pairs, const struct pair *after, int64_t limit);

#endif
