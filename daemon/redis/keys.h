/* Walks through the keys in Redis, and through a set's members, a short step at a time. */
#ifndef REDIS_KEYS_H
#define REDIS_KEYS_H

#include "model/facts.h"
#include "model/key.h"
#include "redis/connection.h"

/* A place in a scan. It is 0 at the start, and again at the end. */
struct cursor {
    uint64_t at;
};

struct odd_key {
    enum key_kind kind;
    struct span name;
    const struct view *view; /* unless it is KEY_OTHER */
};

/* Keys, sorted out. Its storage is all in the arena. */
struct key_page {
    struct list *items; /* struct item: a list for each view, in the order of item_compare */
    struct list odd;    /* struct odd_key: the rest, without markers */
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

/* A step through a set. Starts zeroed. */
struct member_page {
    struct list members; /* struct member, with a time if it is a zset's; -1 if that is no time */
    size_t unreadable;   /* members that are no ids */
    bool serialized;     /* Some of those are in Java's or JSON's encoding. */
    bool wrong_type;
};

/* The page's storage is in `arena`. */
MUST_CHECK bool redis_scan_members(struct redis *redis, const struct item *item,
                                   struct cursor *cursor, struct arena *arena,
                                   struct member_page *page, struct error *error);

#endif
