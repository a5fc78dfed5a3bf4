/* Tells what a key in Redis is. lua/keys.lua builds the names that this takes apart.
 *
 * Walks through the keys in Redis, and through a set's members, a short step at a time. */
#ifndef VIEWS_KEYS_H
#define VIEWS_KEYS_H

#include "views/view.h"

enum key_kind {
    KEY_OTHER,    /* not likesync's business */
    KEY_VIEW,     /* sets the whole item, as does: */
    KEY_MARKER,   /* the marker that speaks for such a key */
    KEY_MISNAMED, /* It fits a view's template, but has no valid id. Sets the item's view, as does:
                   */
    KEY_SERIALIZED, /* a view's key, as Java's serializer writes strings */
};

enum key_kind key_parse(const struct model *model, const char *stream, struct span key,
                        struct view_key *item);

/* Adds the name of an item's key. */
void key_add(struct text *text, const struct view_key *item);

/* Whether Java's serializer wrote these bytes, as Spring's RedisTemplate does by default. */
bool is_java_serialized(struct span bytes);

struct odd_key {
    enum key_kind kind;
    struct span name;
    const struct view *view; /* unless it is KEY_OTHER */
};

/* Keys, sorted out. Its storage is all in the arena. */
struct key_page {
    struct list
        *items;      /* struct view_key: a list for each view, in the order of view_key_compare */
    struct list odd; /* struct odd_key: the rest, without markers */
    struct arena arena;
};

void key_page_open(struct key_page *page, const struct model *model);
void key_page_close(struct key_page *page);

/* With `markers`, a marker counts as its key. */
void key_page_add(struct key_page *page, const struct config *config, struct span key,
                  bool markers);

struct key_scan {
    const char *type; /* unless NULL, the only type of key to find */
    bool markers;
    struct cursor cursor;
};

/* Opens the page, also when it fails. */
MUST_CHECK bool redis_scan_keys(struct redis *redis, struct key_scan *scan, struct key_page *page,
                                struct error *error);

void redis_add_view_key(struct redis *redis, const struct view_key *item);

/* `redis_type` and `is_serialized`, for the kinds whose keys are Redis strings. */
const char *string_key_type(const struct view *view);
MUST_CHECK bool string_key_is_serialized(struct redis *redis, const struct view_key *key,
                                         bool *serialized, struct error *error);

#endif
