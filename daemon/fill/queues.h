/* The queues of keys that wait for a fill, and the calls that install one: lua/fill.lua. */
#ifndef FILL_QUEUES_H
#define FILL_QUEUES_H

#include "views/keys.h"

/* Most urgent first. */
enum queue { QUEUE_NOW, QUEUE_SOON, QUEUE_BULK, QUEUE_COUNT };

/* A sample of each queue. Starts zeroed. */
struct queued_keys {
    struct list items[QUEUE_COUNT]; /* struct view_key */
    struct list *asked;             /* struct row_key: for each of the model's row caches */
    bool fillable;                  /* The cache takes fills from a snapshot at: */
    struct entry_id position;
    struct arena arena;
};

/* Leaves out the views that are `resting`, which has an element for each. */
MUST_CHECK bool redis_read_queued_keys(struct redis *redis, int64_t term, bool background,
                                       const bool *resting, struct queued_keys *wanted,
                                       struct error *error);
void queued_keys_free(struct queued_keys *wanted);

/* Queues these items in bulk, and says how many keys are waiting there.
 * With no view, it only counts. */
MUST_CHECK bool redis_request(struct redis *redis, const struct view *view,
                              const struct list *items, int64_t *waiting, struct error *error);

/* About how many keys a step of a sweep looks at. */
enum { KEYS_PER_CALL = 250 };

/* Calls the function with a view and some of its subjects, for all the keys. */
MUST_CHECK bool redis_call_for_keys(struct redis *redis, const char *name, int64_t term,
                                    const struct key_page *keys, struct error *error);

#endif
