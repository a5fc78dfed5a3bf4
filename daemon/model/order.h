/* The stream entries with which a tool asks the leader for a repair. They take effect in stream
 * order, so no repair races with live traffic.
 *
 *   op recount type T id N likesync_verb V [likesync_least COUNT|counter]
 *   op prune   type T id N likesync_verb V
 *   op forget  type T id N */
#ifndef MODEL_ORDER_H
#define MODEL_ORDER_H

#include "model/fields.h"

enum order_kind {
    ORDER_RECOUNT, /* Set the target's counter from its rows. */
    ORDER_PRUNE,   /* Remove its duplicate rows, or all of them if it is gone, and recount. */
    ORDER_FORGET,  /* Remove every row that names this target or user. */
    ORDER_KINDS,
};

/* For `least`: a recount never lowers the counter. */
enum { LEAST_COUNTER = -1 };

struct order {
    struct entry_id entry;
    enum order_kind kind;
    const struct type *type;
    const struct relation *relation; /* NULL for a forget, which is for all of them */
    const char *id;
    int64_t least; /* what a recount comes to, at least */
};

const char *order_kind_name(enum order_kind kind);
bool is_order_name(struct span op);

/* The id goes into `arena`. */
MUST_CHECK bool order_decode(const struct model *model, struct entry_id entry,
                             const struct fields *fields, struct arena *arena, struct order *order,
                             struct error *error);

/* Whether the order's id can be a target of the relation's pairs, or one of their users. */
bool order_names_target(const struct order *order, const struct relation *relation);
bool order_names_user(const struct order *order, const struct model *model,
                      const struct relation *relation);

/* Whether a dead letter is from before this forget, and names its target or user. `event` is the
 * letter's description. */
bool order_forgets_letter(const struct order *order, const struct model *model,
                          struct entry_id entry, const char *event);

/* For list_sort and list_find: by type and id. */
int order_compare(const void *a, const void *b);

#endif
