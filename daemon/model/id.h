/* Ids of targets and users. They are strings everywhere, and equal only if their bytes are, so each
 * id has one spelling. The Redis functions apply the same rules, in lua/arguments.lua. */
#ifndef MODEL_ID_H
#define MODEL_ID_H

#include "base/text.h"
#include "likesync.h"

/* What a column takes as an id. */
struct id_rule {
    uint64_t max;        /* of an integer id; 0 for a string id, which has the rest */
    size_t length;       /* at most LIKESYNC_ID_MAX */
    bool lower;          /* the column does not tell cases apart */
    char separators[32]; /* that would make a key ambiguous */
};

struct id {
    char text[LIKESYNC_ID_MAX + 1];
};

/* The error's text is what follows the id's name in a sentence: "is empty". */
MUST_CHECK bool id_check(const struct id_rule *rule, struct span id, struct error *error);

bool id_is_valid(const struct id_rule *rule, struct span id);

/* Copies it if it is valid. */
MUST_CHECK bool id_copy(const struct id_rule *rule, struct span text, struct id *id);

/* Turns a value from MySQL, which may be NULL, into its id: without the zeros that ZEROFILL adds,
 * and in lower case where cases are alike. Returns false if no event could name that value. */
MUST_CHECK bool id_from_column(const struct id_rule *rule, const char *value, struct id *id);

/* Integer ids come out in numeric order, which is their index's. */
int id_compare(const char *a, const char *b);

#endif
