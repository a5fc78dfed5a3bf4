/* All that is known of a database before any guess. schema.c reads it from MySQL. */
#ifndef SUGGEST_SCHEMA_H
#define SUGGEST_SCHEMA_H

#include "model/table.h"
#include "mysql/connection.h"

struct field {
    const char *name;
    const struct column_info *info;
    const char *parent, *parent_key; /* of its foreign key, or NULL */
    const char *members;             /* "enum('a','b')", or NULL */
    struct list samples;             /* a few of its values as strings, the commonest first */
};

struct surveyed {
    struct table_info info;
    const char *comment;
    struct list fields; /* struct field */
};

/* Starts zeroed. The arena holds all of it, and all that is guessed from it. */
struct survey {
    struct list tables; /* struct surveyed */
    const char *zone;   /* the server's offset, as in "+08:00" */
    struct arena arena;
};

MUST_CHECK bool db_survey(struct db *db, struct survey *survey, struct error *error);

#endif
