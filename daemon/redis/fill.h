/* The queues of keys that wait for a fill, and the calls that install one: lua/fill.lua. */
#ifndef REDIS_FILL_H
#define REDIS_FILL_H

#include "model/checkpoint.h"
#include "model/facts.h"
#include "model/item.h"
#include "redis/connection.h"

/* Most urgent first. */
enum queue { QUEUE_NOW, QUEUE_SOON, QUEUE_BULK, QUEUE_COUNT };

/* A sample of each queue. Starts zeroed. */
struct wanted {
    struct list items[QUEUE_COUNT]; /* struct item */
    struct list *asked;             /* struct row_key: for each of the model's row caches */
    bool fillable;                  /* The cache takes fills from a snapshot at: */
    struct entry_id position;
    struct arena arena;
};

/* Leaves out the views that are `resting`, which has an element for each. */
MUST_CHECK bool redis_read_wanted(struct redis *redis, int64_t term, bool background,
                                  const bool *resting, struct wanted *wanted, struct error *error);
void wanted_free(struct wanted *wanted);

/* Queues these items in bulk, and says how many keys are waiting there.
 * With no view, it only counts. */
MUST_CHECK bool redis_request(struct redis *redis, const struct view *view,
                              const struct list *items, int64_t *waiting, struct error *error);

/* A fill carries the checkpoint that was read in its own snapshot. It fails with ERROR_STALE unless
 * the cache stands exactly there. */
struct fill {
    int64_t term;
    struct checkpoint snapshot;
};

MUST_CHECK bool redis_fill_flags(struct redis *redis, const struct fill *fill,
                                 const struct view *view, const struct list *pairs,
                                 struct error *error);

/* For counts, and likes received. */
MUST_CHECK bool redis_fill_tallies(struct redis *redis, const struct fill *fill,
                                   const struct view *view, const struct list *tallies,
                                   struct error *error);

/* For those that the application writes: adds each tally's count to its key. */
MUST_CHECK bool redis_adjust(struct redis *redis, int64_t term, const struct view *view,
                             const struct list *tallies, struct error *error);

/* How far the load of a set has got in Redis. Starts zeroed. */
struct staging {
    enum { STAGING_NEW, STAGING_MEMBERS, STAGING_OVERLAY, STAGING_DONE } phase;
    char cursor[24]; /* in the overlay */
};

/* One step of a load: a page of stored members (struct member), of which there may be `more`, and
 * after the last of those a page of the overlay. The phase goes back to STAGING_NEW if the staged
 * copy was lost. */
MUST_CHECK bool redis_fill_members(struct redis *redis, const struct fill *fill,
                                   const struct item *item, const struct list *members, bool more,
                                   struct staging *staging, struct error *error);

#endif
