#ifndef MYSQL_SQL_H
#define MYSQL_SQL_H

#include "base/text.h"

/* Like printf, with these and no others:
 *   %n  const char *: a table's or column's name
 *   %s  const char *: a string
 *   %v  const struct column *, const char *: a value for that column
 *   %d  int64_t */
void sql_add(struct text *sql, const char *format, ...);

#endif
