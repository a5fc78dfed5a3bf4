/* The SQL that sets up a database for a model. No I/O. */
#ifndef TABLES_CREATE_H
#define TABLES_CREATE_H

#include "mysql/connection.h"

struct ddl {
    const char *table; /* that it creates; NULL for the statement that records the format */
    const char *sql;   /* with no semicolon */
};

/* Adds the statements (struct ddl) for each table that the relations and the tickets
 * name, then likesync's own. */
void ddl_list(const struct model *model, struct arena *arena, struct list *statements);

/* Creates the tables that are missing, and adds their names to `created`, with commas. */
MUST_CHECK bool db_create_tables(struct db *db, struct text *created, struct error *error);

#endif
