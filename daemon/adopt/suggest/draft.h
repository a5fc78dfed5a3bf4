/* A relation that is being guessed, and the steps that fill it in. guess.c has their order.
 * No I/O. A `why` is the reason for a guess, and NULL for what the schema makes plain. */
#ifndef SUGGEST_DRAFT_H
#define SUGGEST_DRAFT_H

#include "adopt/suggest/schema.h"
#include "adopt/suggest/words.h"

struct choice {
    const struct field *field; /* NULL if there is none */
    const char *why;
    const char *value; /* a constant, a status's "on", or a time's unit */
};

/* What the ids in a column stand for. */
struct link {
    const char *noun;             /* as words; empty if that is not known */
    const struct surveyed *table; /* NULL if it was not found */
};

struct draft {
    struct survey *survey;
    const struct surveyed *table;
    const struct verb *verb; /* NULL until something names one */
    const char *why;         /* that these are its pairs */
    struct link link;        /* of the target */
    struct choice target, user, time, status;
    const char *off;
    bool shares_rows;          /* with an earlier draft, which has the time */
    struct list where, insert; /* struct choice */
    struct choice id, counter, author;
    const char *name, *type; /* its verb and type in the config */
};

/* draft.c. The field with the highest score above 0, the first of equals, or NULL. */
typedef int field_score(const struct draft *draft, const struct field *field);
const struct field *draft_best(const struct draft *draft, const struct surveyed *table,
                               field_score *score);

/* Whether the field has a role already, or is a surrogate id. */
bool draft_uses(const struct draft *draft, const struct field *field);

/* Adds the copy to `drafts`. */
struct draft *draft_copy(const struct draft *draft, struct list *drafts);

void draft_add_constant(const struct draft *draft, struct list *constants, struct choice choice);
bool field_can_be_id(const struct field *field);
bool field_can_be_constant(const struct field *field);

/* links.c */
struct link link_of_noun(struct survey *survey, const char *text);
struct link link_of_field(const struct draft *draft, const struct field *field);
bool link_is_user(struct link link);
bool field_is_user(const struct field *field);

/* codes.c. The values that a column is known to take, as struct code. */
struct code {
    const char *value, *label;
};
struct list codes_of(struct survey *survey, const struct field *field);

/* pair.c. Returns false unless the table has a user and a target. */
bool find_pair(struct draft *draft);

/* Each adds to `parts` the relations that share the draft's table, if it finds that some do. */
void split_by_kind(const struct draft *draft, struct list *parts);   /* kinds.c */
void split_by_target(const struct draft *draft, struct list *parts); /* pair.c */
void split_by_flag(const struct draft *draft, struct list *parts);   /* status.c */

bool field_is_flag(const struct field *field); /* status.c */
void find_status(struct draft *draft);         /* status.c */
void find_time(struct draft *draft);           /* row.c */
void find_inserts(struct draft *draft);        /* row.c */
void find_targets(struct draft *draft);        /* targets.c */

#endif
