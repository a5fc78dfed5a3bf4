/* What `check` finds out about MySQL. Each function fails only if the server does. */
#ifndef MYSQL_HEALTH_H
#define MYSQL_HEALTH_H

#include "base/findings.h"
#include "mysql/connection.h"

/* The server, likesync's own tables, and the grants, indexes and triggers of the relations that are
 * bound. */
MUST_CHECK bool db_check_health(struct db *db, struct findings *findings, struct error *error);

#endif
