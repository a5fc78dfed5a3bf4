/* The words that statements are made of. All that comes from a config or an event passes through
 * here. Sessions run with NO_BACKSLASH_ESCAPES, so a quote is the only special character. No I/O.
 */
#ifndef MYSQL_SQL_H
#define MYSQL_SQL_H

#include "model/facts.h"
#include "model/login.h"

/* Like printf, with these and no others:
 *   %n  const char *: a table's or column's name
 *   %s  const char *: a string
 *   %v  const struct column *, const char *: a value for that column
 *   %d  int64_t */
void sql_add(struct text *sql, const char *format, ...);

/* "`a` IN (1,2)", over a list of tallies. */
void sql_add_ids(struct text *sql, const struct column *column, const struct list *tallies);

/* "(1,2)", over a list of struct row_key. */
void sql_add_row_keys(struct text *sql, const struct list *keys);

/* The condition that finds their rows, as their column's collation sees it. */
void sql_add_row_match(struct text *sql, const struct list *keys);

/* "`kind` = 1 AND ": what marks the rows of this relation. It may be empty. */
void sql_add_own_rows(struct text *sql, const struct pair_table *table);

/* The same for those of its rows whose pair holds. */
void sql_add_held_rows(struct text *sql, const struct pair_table *table);

/* "`status` = 1", or "1" if there is no such column. */
void sql_add_holds(struct text *sql, const struct status *status);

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

#endif
