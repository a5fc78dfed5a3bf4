/* Fits a relation to its tables as MySQL describes them, so that the config need not repeat types.
 */
#ifndef MODEL_BIND_H
#define MODEL_BIND_H

#include "base/findings.h"
#include "model/login.h"

/* Sets the fields that are marked "bound", from each table's `info`. What does not fit goes into
 * `findings`. Returns whether the relation can be used. */
bool relation_bind(struct relation *relation, const struct model *model, struct arena *arena,
                   struct findings *findings);

/* The same for cached rows, and for the tickets. */
bool row_cache_bind(struct row_cache *cache, struct findings *findings);
bool ticket_table_bind(struct ticket_table *table, struct findings *findings);

#endif
