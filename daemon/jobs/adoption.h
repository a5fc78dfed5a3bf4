/* Decides, as a term begins, which views are adopted: those that hold no key from before likesync.
 *
 * Such keys may be the only copy, so their relation is held until `import` has run. A view that has
 * not been imported is looked for in each Redis database that does not remember it. */
#ifndef JOBS_ADOPTION_H
#define JOBS_ADOPTION_H

#include "jobs/leader.h"

MUST_CHECK bool adoption_decide(struct leader *leader, struct error *error);

#endif
