/* A draft is a relation that is being guessed. This header has the steps that fill one in, and
 * their helpers. Each `why` is printed in the config as "# guess: ...", and is NULL where the
 * schema leaves no doubt. */
#ifndef SUGGEST_DRAFT_H
#define SUGGEST_DRAFT_H

#include "adopt/suggest/suggest.h"

/* words.c. A vocabulary is a string of singular words with spaces between them. */

#define ID_WORDS "id uid uuid seq no idx key fk"
#define KIND_WORDS "type kind table module action reaction attitude"
#define STATUS_WORDS "status state stat flag active valid enabled value yn"
#define DELETED_WORDS "cancel canceled cancelled del delete deleted removed invalid inactive"
#define DISLIKE_WORDS "dis un down downvote"
#define TIME_WORDS "time timestamp date at ts create created"

/* Lower-case and singular, with one space between them. */
struct words {
    char text[512];
};

struct words words_of(const char *text);
struct words words_without(const char *text, const char *vocabulary);

/* Whether the text has any word of the vocabulary. */
bool has_word(const char *text, const char *vocabulary);

struct verb {
    const char *name;
    const char *words;
    const char *synonyms; /* near synonyms, which the name of its counter column may use */
};

extern const struct verb *const verb_like, *const verb_follow;

/* The verb that the text mentions, or NULL. */
const struct verb *verb_in(const char *text);
struct words words_without_verbs(const char *text);

/* guess.c */

struct choice {
    const struct field *field; /* NULL if there is none */
    const char *why;
    const char *value; /* a constant's value, a status's "on" value, or a time's unit */
};

/* What the ids in a column refer to. */
struct link {
    const char *noun;                   /* such as "post"; empty if unknown */
    const struct surveyed_table *table; /* NULL if it was not found */
};

struct draft {
    struct survey *survey;
    const struct surveyed_table *table;
    const struct verb *verb; /* NULL until a name or a comment mentions one */
    const char *why;         /* why the table is thought to hold this relation */
    struct link link;        /* what the target column refers to */
    struct choice target, user, time, status;
    const char *off;
    bool shares_rows;          /* An earlier draft uses the same rows, and writes their time. */
    struct list where, insert; /* struct choice */
    struct choice id, counter, author;
    const char *name, *type; /* its verb and type in the config */
};

/* Returns the column of `table` with the highest score above 0, or NULL. The first wins a tie.
 * Columns that the draft already uses are left out. */
typedef int field_score(const struct draft *draft, const struct field *field);
const struct field *draft_best(const struct draft *draft, const struct surveyed_table *table,
                               field_score *score);

/* Whether the draft already uses the column, or the column is the table's own surrogate key. */
bool draft_uses(const struct draft *draft, const struct field *field);

/* Copies the draft, appends the copy to `drafts`, and returns it. */
struct draft *draft_copy(const struct draft *draft, struct list *drafts);

void draft_add_constant(const struct draft *draft, struct list *constants, struct choice choice);
bool field_can_be_id(const struct field *field);
bool field_can_be_constant(const struct field *field);

/* ids.c */

/* Finds the table that some words refer to, such as `tb_posts` for "liked post". */
struct link link_of_noun(struct survey *survey, const char *text);

/* Finds the table whose ids a column holds, by its foreign key, its name or its comment. */
struct link link_of_field(const struct draft *draft, const struct field *field);

bool link_is_user(struct link link);
bool field_is_user(const struct field *field);

/* Chooses the user and target columns. Returns false unless the table has both. */
bool find_pair(struct draft *draft);

/* Chooses the id, counter and author columns in the table of targets. */
void find_targets(struct draft *draft);

/* If several relations share the draft's table, a split_by function adds a draft for each to
 * `parts`. This one looks for a nullable id column for each type, as in likes (user_id, post_id,
 * comment_id). */
void split_by_target(const struct draft *draft, struct list *parts);

/* values.c */

/* Splits by a column such as `type`, whose value says which relation a row belongs to. */
void split_by_kind(const struct draft *draft, struct list *parts);

/* Splits a table that has a status column for each verb, such as `is_liked` and `is_collected`. */
void split_by_flag(const struct draft *draft, struct list *parts);

/* Chooses the column that says whether a pair is active, for tables that keep a row after an
 * unlike. */
void find_status(struct draft *draft);

/* Chooses the column for the time of a like, and its unit. */
void find_time(struct draft *draft);

/* Chooses a constant for each other column that an INSERT must fill. */
void find_inserts(struct draft *draft);

#endif
