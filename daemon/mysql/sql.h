/* Builds SQL text. Every name and value from a config or an event is quoted here. Sessions run with
 * NO_BACKSLASH_ESCAPES, so the quote itself is the only character to escape. No I/O. */
#ifndef MYSQL_SQL_H
#define MYSQL_SQL_H

#include "base/text.h"

/* Appends to `sql` like printf, but with only these conversions:
 *   %n  const char *: a table's or column's name
 *   %s  const char *: a string
 *   %v  const struct column *, const char *: a value for that column
 *   %d  int64_t */
void sql_add(struct text *sql, const char *format, ...);

#endif
