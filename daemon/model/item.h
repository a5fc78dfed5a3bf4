/* One cached key. In Redis's queues it is "<view> <id>", or for a flag
 * "<view> <id> <user>". */
#ifndef MODEL_ITEM_H
#define MODEL_ITEM_H

#include "model/facts.h"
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
MUST_CHECK bool item_parse_subject(const struct view *view, const char *text, struct item *item);

/* A flag's pair, or the one that a member makes with its set. It borrows the ids. */
struct pair item_pair(const struct item *item, const char *member);

/* For list_sort, of items with one view. */
int item_compare(const void *a, const void *b);

#endif
