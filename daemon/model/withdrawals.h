/* The undos and forgets that a replay must not go against. No I/O. */
#ifndef MODEL_WITHDRAWALS_H
#define MODEL_WITHDRAWALS_H

#include "model/batch.h"

/* Starts zeroed. */
struct withdrawals {
    struct list undos;   /* struct event */
    struct list forgets; /* struct order */
    bool sorted;
    struct arena arena;
};
void withdrawals_free(struct withdrawals *withdrawals);

/* Each copies what it needs. Entries must come in stream order. */
void withdrawals_add_undos(struct withdrawals *withdrawals, const struct batch *batch);
void withdrawals_add_forgets(struct withdrawals *withdrawals, const struct batch *batch);

/* Whether one of the undos is of the event's pair, or a forget of its target or user follows it. */
bool withdrawals_cover(struct withdrawals *withdrawals, const struct model *model,
                       const struct event *event);

#endif
