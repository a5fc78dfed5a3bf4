/* Fits a relation to its tables as MySQL describes them, so that the config need not repeat types.
 *
 * The further columns to which a new row must give a value, though the config does not name them.
 */
#ifndef TABLES_BIND_H
#define TABLES_BIND_H

#include "base/findings.h"
#include "model/relation.h"

/* Sets the fields that are marked "bound", from each table's `info`. What does not fit goes into
 * `findings`. Returns whether the relation can be used. */
bool relation_bind(struct relation *relation, const struct model *model, struct arena *arena,
                   struct findings *findings);

/* One table of the relation. */
struct binding {
    const struct table_info *table;
    struct findings *findings;
    bool fits;
};

#define MISFIT(binding, ...)                                                                       \
    ((binding)->fits = false, findings_add((binding)->findings, FOUND_FATAL, __VA_ARGS__))

/* Returns whether it exists. */
bool bind_table(struct binding *binding, bool written);

/* Returns NULL if the column is not configured, or not there. */
const struct column_info *bind_column(struct binding *binding, struct column *column);

void bind_wrong_type(struct binding *binding, const struct column_info *info, const char *needed);

struct id_rule bind_id(struct binding *binding, struct column *column);

void bind_time(struct binding *binding, struct time_column *time);

void bind_status(struct binding *binding, struct status *status);

struct extra {
    enum {
        EXTRA_VALUE,     /* another relation's status, which starts off */
        EXTRA_TIME,      /* the event's */
        EXTRA_SHORT_KEY, /* a primary key that the application would make: 63 bits, */
        EXTRA_HEX_KEY,   /* 32 hex digits, */
        EXTRA_UUID_KEY,  /* or those with their four dashes */
    } kind;
    struct column column;
    const char *value;
    struct time_column time;
};

#endif
