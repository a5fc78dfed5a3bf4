/* What a MySQL error number tells us to do. No I/O. */
#ifndef MYSQL_ERRORS_H
#define MYSQL_ERRORS_H

#include "base/error.h"

#include <stdbool.h>

enum { DB_DUPLICATE_KEY = 1062, DB_NO_SUCH_TABLE = 1146 };

/* ERROR_REFUSED only for what one event's values can cause. Anything unknown is the server's
 * trouble, to be retried for ever: a wrong guess must stall rather than discard. */
enum error_kind db_classify(unsigned code);

bool db_code_denies_access(unsigned code);

/* Whether it is the client library's: the connection has failed. */
bool db_code_is_clients(unsigned code);

/* Whether its text is known to quote nothing from a statement's values. */
bool db_code_quotes_no_value(unsigned code);

#endif
