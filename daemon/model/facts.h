/* What MySQL holds for one pair, target or author. Commits, settles and fills all pass sorted lists
 * of these: the caller names the subjects, and a read fills in the rest. */
#ifndef MODEL_FACTS_H
#define MODEL_FACTS_H

#include <stdbool.h>
#include <stdint.h>

struct pair {
    const char *id, *user;
    bool holds;
    int rows; /* that it has, whatever their status */
    int64_t since_ms;
};

/* A target and its count, or an author and what they have received. */
struct tally {
    const char *id;
    bool exists;
    int64_t count;
    const char *author; /* of a target, if it has one */
};

/* One of a target's users, or of a user's targets. */
struct member {
    const char *id;
    int64_t since_ms;
};

/* For list_sort and list_find. */
int pair_compare(const void *a, const void *b);
int tally_compare(const void *a, const void *b);

#endif
