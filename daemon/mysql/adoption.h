/* What is known of each view's keys from before likesync, in likesync_view. It outlasts a loss of
 * Redis. */
#ifndef MYSQL_ADOPTION_H
#define MYSQL_ADOPTION_H

#include "mysql/connection.h"

/* In the order of the column's values. */
enum adoption {
    ADOPTION_UNKNOWN,  /* There is no record. */
    ADOPTION_EMPTY,    /* There were none, which says nothing of another Redis database. */
    ADOPTION_HELD,     /* They wait for an import. */
    ADOPTION_IMPORTED, /* MySQL has what they held. */
};

/* The record that follows `recorded`, when nothing was imported. */
enum adoption adoption_after(enum adoption recorded, bool adopted);

MUST_CHECK bool db_read_adoption(struct db *db, const struct view *view, enum adoption *adoption,
                                 struct error *error);
MUST_CHECK bool db_write_adoption(struct db *db, const struct view *view, enum adoption adoption,
                                  struct error *error);

#endif
