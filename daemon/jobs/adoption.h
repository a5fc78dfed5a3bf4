/* Decides, as a term begins, which views are adopted: those that hold no key from before likesync.
 *
 * A view that has never been seen is looked for in Redis, once. If it has keys that likesync did
 * not write, they may be the only copy, and its relation is held until `import` has run. */
#ifndef JOBS_ADOPTION_H
#define JOBS_ADOPTION_H

#include "jobs/leader.h"

MUST_CHECK bool adoption_decide(struct leader *leader, struct error *error);

#endif
