/* Keys that predate likesync: lua/adoption.lua. `adopted` has an element for each view. */
#ifndef REDIS_ADOPTION_H
#define REDIS_ADOPTION_H

#include "model/facts.h"
#include "redis/connection.h"

/* What this Redis database remembers. */
struct witness {
    bool *adopted;    /* The caller provides it. */
    bool rehold;      /* The application's own keys may have what MySQL and the stream have lost. */
    bool same_stream; /* It has lost `adopted`, but has the stream that the last leader read. */
};

MUST_CHECK bool redis_read_adoption(struct redis *redis, struct witness *witness,
                                    struct error *error);

/* The same, for those who only ask about one relation. */
MUST_CHECK bool redis_is_held(struct redis *redis, const struct relation *relation, bool *held,
                              struct error *error);

MUST_CHECK bool redis_publish_adoption(struct redis *redis, const bool *adopted,
                                       struct error *error);

/* Says whether likesync did not write one of these keys (struct item). */
MUST_CHECK bool redis_find_foreign(struct redis *redis, const struct view *view,
                                   const struct list *items, bool *foreign, struct error *error);

/* Appends an event for each pair that is still in the view, and adds their number to `taken`.
 * Fails with ERROR_STALE, having done nothing, while the backlog is too long to look through. */
MUST_CHECK bool redis_import_pairs(struct redis *redis, const struct view *view,
                                   const struct list *pairs, bool dry, int64_t *taken,
                                   struct error *error);

/* Appends an undo and an add for each pair whose score is older than its row. It too can fail with
 * ERROR_STALE. */
MUST_CHECK bool redis_retime_pairs(struct redis *redis, const struct view *view,
                                   const struct list *pairs, struct error *error);

struct count_findings {
    int64_t higher, unreadable;
};

/* Orders a recount up to the cached count, for each tally that is below it. It too can fail with
 * ERROR_STALE, unless it is dry. */
MUST_CHECK bool redis_import_counts(struct redis *redis, const struct view *view,
                                    const struct list *tallies, bool dry,
                                    struct count_findings *found, struct error *error);

#endif
