/* Shows what the keys hold, for a comparison with MySQL: lua/inspect.lua.
 * `cached` is NULL where there is nothing to compare. Its storage is in `arena`. */
#ifndef REDIS_INSPECT_H
#define REDIS_INSPECT_H

#include "model/entry_id.h"
#include "model/facts.h"
#include "model/item.h"
#include "redis/connection.h"

struct pair_reading {
    struct pair pair;   /* first, so that a list of these is a list of pairs */
    const char *cached; /* empty if the pair does not hold, else its score or "0" */
    const struct item *item;
};

struct number_reading {
    struct tally tally; /* first, so that a list of these is a list of tallies */
    const char *cached; /* the number, or the set's size; it may be any text */
    const struct item *item;
};

/* For these items, in their order. */
struct list number_readings_new(const struct list *items, struct arena *arena);

/* Fails with ERROR_STALE while the backlog is too long to look through. */
MUST_CHECK bool redis_inspect_pairs(struct redis *redis, const struct view *view,
                                    const struct list *readings, struct arena *arena,
                                    struct error *error);

/* Also says which entry was the stream's last at that moment. */
MUST_CHECK bool redis_inspect_numbers(struct redis *redis, const struct view *view,
                                      const struct list *readings, struct arena *arena,
                                      struct entry_id *last, struct error *error);

/* Leaves in the list the items whose keys do not exist. */
MUST_CHECK bool redis_keep_missing(struct redis *redis, const struct view *view, struct list *items,
                                   struct error *error);

#endif
