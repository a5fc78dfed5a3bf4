/* What a view's numbers are in Redis, and what they should be.
 *
 * An application that writes its own keys goes on with INCR and DECR, so its numbers cannot simply
 * be set. They are read together with the stream's last entry. MySQL plus the entries up to that
 * one say what they should have been at that moment, and the difference holds from then on. */
#ifndef JOBS_NUMBERS_H
#define JOBS_NUMBERS_H

#include "mysql/connection.h"
#include "redis/inspect.h"

/* What MySQL holds for these tallies of a view: counts, likes received, or the sizes of sets. */
MUST_CHECK bool numbers_read_stored(struct db *db, const struct view *view,
                                    const struct list *tallies, struct arena *arena,
                                    struct error *error);

/* Fills in both sides of a sorted list of struct number_reading. `db` has a snapshot open, whose
 * checkpoint is at `position`. Fails with ERROR_STALE while the backlog is too long to add up. */
MUST_CHECK bool numbers_read(struct redis *redis, struct db *db, struct entry_id position,
                             const struct view *view, const struct list *readings,
                             struct arena *arena, struct error *error);

#endif
