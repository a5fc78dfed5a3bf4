#include "model/facts.h"

#include "model/id.h"

int pair_compare(const void *a, const void *b)
{
    const struct pair *left = *(void *const *)a;
    const struct pair *right = *(void *const *)b;
    int order = id_compare(left->id, right->id);
    return order ? order : id_compare(left->user, right->user);
}

int tally_compare(const void *a, const void *b)
{
    const struct tally *left = *(void *const *)a;
    const struct tally *right = *(void *const *)b;
    return id_compare(left->id, right->id);
}
