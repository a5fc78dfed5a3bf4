/* The SQL that sets up a database for a model. No I/O. */
#ifndef MYSQL_DDL_H
#define MYSQL_DDL_H

#include "model/relation.h"

struct ddl {
    const char *table; /* that it creates; NULL for the statement that records the format */
    const char *sql;   /* with no semicolon */
};

/* Adds the statements (struct ddl) for each table that the relations and the tickets
 * name, then likesync's own. */
void ddl_list(const struct model *model, struct arena *arena, struct list *statements);

#endif
