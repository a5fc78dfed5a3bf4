/* Which views hold no key from before likesync, in likesync_view. It outlasts a loss of Redis. */
#ifndef MYSQL_ADOPTION_H
#define MYSQL_ADOPTION_H

#include "mysql/connection.h"

enum adoption { ADOPTION_UNKNOWN, ADOPTION_HELD, ADOPTION_DONE };

MUST_CHECK bool db_read_adoption(struct db *db, const struct view *view, enum adoption *adoption,
                                 struct error *error);
MUST_CHECK bool db_write_adoption(struct db *db, const struct view *view, bool adopted,
                                  struct error *error);

#endif
