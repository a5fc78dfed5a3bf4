/* The login caches' share of a round of fills: one query for each cache. */
#ifndef JOBS_ROW_FILLS_H
#define JOBS_ROW_FILLS_H

#include "jobs/fills.h"

/* Fills these keys (struct row_key, sorted, of one cache) from the filler's snapshot. */
MUST_CHECK bool row_fills_run(struct filler *filler, const struct list *keys, struct error *error);

#endif
