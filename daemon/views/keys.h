/* Builds and parses the names of cached keys, and scans Redis for them a page at a time. */
#ifndef VIEWS_KEYS_H
#define VIEWS_KEYS_H

#include "views/view.h"

/* Between the stream and a key, in the name of that key's marker. */
#define MARKER_INFIX ":marker:"

enum key_kind {
    KEY_OTHER,      /* unrelated to any view */
    KEY_VIEW,       /* a view's key */
    KEY_MARKER,     /* likesync's marker for a view's key */
    KEY_MISNAMED,   /* fits a view's template, but has no valid id */
    KEY_SERIALIZED, /* a view's key, as Java's serializer writes strings */
};

/* Sets the whole key for KEY_VIEW and KEY_MARKER. For the other kinds, only its view is of use. */
enum key_kind key_parse(const struct model *model, const char *stream, struct span name,
                        struct view_key *key);

/* Appends the key's name in Redis. */
void key_add(struct text *text, const struct model *model, const struct view_key *key);

/* The same from a key's parts, for a caller who knows its partition. */
void key_add_of_ids(struct text *text, const struct partition *partition, const struct view *view,
                    const char *id, const char *user);

/* Whether Java's serializer wrote these bytes, as Spring's RedisTemplate does by default. */
bool is_java_serialized(struct span bytes);

/* A key that is neither a view's key nor a marker. */
struct odd_key {
    enum key_kind kind;
    struct span name;
    const struct view *view; /* not set for KEY_OTHER */
};

/* Keys, grouped by view. All storage is in the arena. */
struct key_page {
    struct list *items; /* a list of struct view_key for each view, which a scan sorts */
    struct list odd;    /* struct odd_key */
    struct arena arena;
};

void key_page_open(struct key_page *page, const struct model *model);
void key_page_close(struct key_page *page);

/* With `markers`, a marker counts as its key. */
void key_page_add(struct key_page *page, const struct config *config, struct span name,
                  bool markers);

struct key_scan {
    const char *type;    /* unless NULL, the only type of key to find */
    const char *pattern; /* unless NULL, the only names to find */
    bool markers;
    bool whole_server; /* also the keys of other partitions, and of none */
    struct cursor cursor;
};

/* Runs one SCAN for the selected partition's keys. Opens the page even if it fails, so the caller
 * always closes it. */
MUST_CHECK bool redis_scan_keys(struct redis *redis, struct key_scan *scan, struct key_page *page,
                                struct error *error);

void redis_add_view_key(struct redis *redis, const struct view_key *key);
void redis_add_marker_key(struct redis *redis, const struct view_key *key);

/* `redis_type` and `is_serialized`, for the kinds whose keys are Redis strings. */
const char *string_key_type(const struct view *view);
MUST_CHECK bool string_key_is_serialized(struct redis *redis, const struct view_key *key,
                                         bool *serialized, struct error *error);

#endif
