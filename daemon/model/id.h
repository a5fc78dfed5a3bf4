/* Ids of targets and users. They are strings everywhere, and equal only if their bytes are, so each
 * id has one spelling. The Redis functions apply the same rules, in lua/arguments.lua.
 *
 * A position in the stream. The zeroed one lies before every entry. */
#ifndef MODEL_ID_H
#define MODEL_ID_H

#include "base/text.h"

#include <likesync.h>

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

struct entry_id {
    uint64_t ms, sequence;
};

#define ENTRY_ID_END ((struct entry_id){UINT64_MAX, UINT64_MAX})

struct entry_id_text {
    char text[42];
};

MUST_CHECK bool entry_id_parse(const char *text, struct entry_id *id);
struct entry_id_text entry_id_format(struct entry_id id);
int entry_id_compare(struct entry_id a, struct entry_id b);
bool entry_id_is_start(struct entry_id id);
struct entry_id entry_id_min(struct entry_id a, struct entry_id b);
struct entry_id entry_id_max(struct entry_id a, struct entry_id b);

#endif
