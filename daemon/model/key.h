/* Tells what a key in Redis is. lua/keys.lua builds the names that this takes apart. */
#ifndef MODEL_KEY_H
#define MODEL_KEY_H

#include "model/item.h"

enum key_kind {
    KEY_OTHER,    /* not likesync's business */
    KEY_VIEW,     /* sets the whole item, as does: */
    KEY_MARKER,   /* the marker that speaks for such a key */
    KEY_MISNAMED, /* It fits a view's template, but has no valid id. Sets the item's view, as does:
                   */
    KEY_SERIALIZED, /* a view's key, as Java's serializer writes strings */
};

enum key_kind key_parse(const struct model *model, const char *stream, struct span key,
                        struct item *item);

/* Adds the name of an item's key. */
void key_add(struct text *text, const struct item *item);

/* Whether Java's serializer wrote these bytes, as Spring's RedisTemplate does by default. */
bool is_java_serialized(struct span bytes);

#endif
