/* Reads libconfig groups by tables of settings. Every error names the file, the line and the
 * remedy. libconfig's own lookups take a wrong type for a missing setting, so they are not used. */
#ifndef CONFIG_SETTING_H
#define CONFIG_SETTING_H

#include "config/source.h"

enum { SQL_NAME_MAX = 192 }; /* 64 characters */
enum { WORD_MAX = 32 };

enum setting_kind {
    SETTING_STRING,   /* const char *, which may be empty */
    SETTING_NAME,     /* const char *: 1 to `max` bytes, no control characters */
    SETTING_NUMBER,   /* int64_t, from `min` to `max` */
    SETTING_DURATION, /* int64_t ms, from `min` to `max`, or one of `words` */
    SETTING_CHOICE,   /* const char *: one of `choices` */
    SETTING_VALUE,    /* const char *: a string or a whole number, for a column */
    SETTING_BOOL,
    SETTING_GROUP,  /* a struct, read by `members`; without those, by the caller */
    SETTING_CUSTOM, /* allowed here, and read by the caller */
};

struct duration_word {
    const char *word;
    int64_t ms;
};

/* A table ends with a zeroed row. A setting that is left out keeps the value that its field has. */
struct setting {
    const char *name;
    enum setting_kind kind;
    size_t offset;
    const char *example;
    bool required;
    int64_t min, max;
    const struct duration_word *words;
    const char *const *choices;
    const struct setting *members;
};

MUST_CHECK bool settings_read(struct source *source, const config_setting_t *group,
                              const struct setting *table, void *into, struct error *error);

/* Whether it can name a type, a verb or a cache: a lower-case word. */
bool setting_is_word(const char *text);

#endif
