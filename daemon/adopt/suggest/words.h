/* Names and comments as plain English words, so that "tb_PostLikes", "postlike" and a comment in
 * Chinese can all be asked the same question. A vocabulary is a string of singular words. */
#ifndef SUGGEST_WORDS_H
#define SUGGEST_WORDS_H

#include <stdbool.h>

#define ID_WORDS "id uid uuid seq no idx key fk"
#define KIND_WORDS "type kind table module action reaction attitude"
#define STATUS_WORDS "status state stat flag active valid enabled value yn"
#define GONE_WORDS "cancel canceled cancelled del delete deleted removed invalid inactive"
#define AGAINST_WORDS "dis un down downvote"
#define TIME_WORDS "time timestamp date at ts create created"

/* Lower-case and singular, with one space between them. */
struct words {
    char text[512];
};

struct words words_of(const char *text);
struct words words_without(const char *text, const char *vocabulary);

/* Whether the text has any word of the vocabulary. */
bool says(const char *text, const char *vocabulary);

struct verb {
    const char *name;
    const char *words;
    const char *kin; /* other words that its counter may go by */
};

extern const struct verb *const verb_like, *const verb_follow;

/* NULL if the text names none. */
const struct verb *verb_in(const char *text);
struct words words_without_verbs(const char *text);

#endif
