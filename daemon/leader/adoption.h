/* What is known of each view's keys from before likesync, in likesync_view. It outlasts a loss of
 * Redis.
 *
 * Keys that predate likesync: lua/adoption.lua. `adopted` has an element for each view.
 *
 * Decides, as a term begins, which views are adopted: those that hold no key from before likesync.
 *
 * Such keys may be the only copy, so their relation is held until `import` has run. A view that has
 * not been imported is looked for in each Redis database that does not remember it. */
#ifndef LEADER_ADOPTION_H
#define LEADER_ADOPTION_H

#include "leader/leader.h"

/* In the order of the column's values. */
enum adoption {
    ADOPTION_UNKNOWN,         /* There is no record. */
    ADOPTION_EMPTY,           /* There were none, which says nothing of another Redis database. */
    ADOPTION_AWAITING_IMPORT, /* They wait for an import. */
    ADOPTION_IMPORTED,        /* MySQL has what they held. */
};

/* The record that follows `recorded`, when nothing was imported. */
enum adoption adoption_after(enum adoption recorded, bool adopted);

MUST_CHECK bool db_read_adoption(struct db *db, const struct view *view, enum adoption *adoption,
                                 struct error *error);
MUST_CHECK bool db_write_adoption(struct db *db, const struct view *view, enum adoption adoption,
                                  struct error *error);

/* What this Redis database remembers. */
struct adoption_state {
    bool *adopted; /* The caller provides it. */
    bool
        needs_import; /* The application's own keys may have what MySQL and the stream have lost. */
    bool same_stream; /* It has lost `adopted`, but has the stream that the last leader read. */
};

MUST_CHECK bool redis_read_adoption(struct redis *redis, struct adoption_state *adoption_state,
                                    struct error *error);

/* The same, for those who only ask about one relation. */
MUST_CHECK bool redis_awaits_import(struct redis *redis, const struct relation *relation,
                                    bool *held, struct error *error);

MUST_CHECK bool redis_publish_adoption(struct redis *redis, const bool *adopted,
                                       struct error *error);

/* Says whether likesync did not write one of these keys (struct view_key). */
MUST_CHECK bool redis_find_preexisting(struct redis *redis, const struct view *view,
                                       const struct list *items, bool *preexisting,
                                       struct error *error);

MUST_CHECK bool adoption_decide(struct leader *leader, struct error *error);

/* Whether it has keys that wait for an import. `adopted` has an element for each view. */
bool relation_awaits_import(const struct relation *relation, const bool *adopted);

#endif
