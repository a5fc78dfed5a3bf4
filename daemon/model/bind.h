/* Fits a relation to its tables as MySQL describes them, so that the config need not repeat types.
 */
#ifndef MODEL_BIND_H
#define MODEL_BIND_H

#include "model/relation.h"

/* One row of information_schema.COLUMNS. Strings are never NULL. */
struct column_info {
    const char *name;
    const char *type; /* "bigint", "varchar" */
    const char *collation;
    uint64_t length;     /* of a string, in characters */
    int fraction_digits; /* of a time */
    bool is_unsigned;
    bool stamped; /* ON UPDATE CURRENT_TIMESTAMP */
};

struct table_info {
    const char *name;
    const char *engine;  /* NULL if the table does not exist or may not be seen */
    struct list columns; /* struct column_info */
};

/* `targets` is ignored if the relation has no such table. The relation borrows the infos' strings.
 * Fails with ERROR_SCHEMA if a table is missing, and with ERROR_INPUT if one does not fit. */
MUST_CHECK bool relation_bind(struct relation *relation, const struct table_info *pairs,
                              const struct table_info *targets, struct error *error);

#endif
