/* One cached key that waits for a fill. In Redis's queues it is "<view> <id>", or for a flag
 * "<view> <id> <user>". */
#ifndef MODEL_ITEM_H
#define MODEL_ITEM_H

#include "model/relation.h"

struct item {
    const struct view *view;
    struct id subject;
    struct id user; /* of a flag */
};

/* An item without its view. `user` is empty unless it is a flag's. */
struct subject {
    char text[2 * sizeof(struct id)];
};
struct subject subject_of(const char *id, const char *user);

/* Fails if no view of this model has such a key. */
MUST_CHECK bool item_parse(const struct model *model, const char *text, struct item *item);

#endif
