/* Compares counters with rows, and cached keys with MySQL. It first finds all the differences, and
 * only then has the leader mend them, so that it can refuse a fix that looks like an accident.
 * Then it looks again, to see what was really mended. */
#ifndef TOOLS_RECONCILE_H
#define TOOLS_RECONCILE_H

#include "config/config.h"

struct reconcile_options {
    bool fix, prune, force;
    const char *type;      /* NULL for all */
    const char *from, *to; /* targets' ids, or NULL */
    int64_t throttle_ms;   /* between chunks */
};

/* Starts zeroed. */
struct reconcile_report {
    bool complete;    /* The comparison has come to its end. */
    int64_t compared; /* counters and keys, as are: */
    int64_t differences, fixed;
    int64_t orphans, duplicates, pruned; /* rows */
    struct text examples;                /* a line for each of the first few */
};

/* Fails with ERROR_NO if another copy runs, or a fix is refused. Call stop_on_signals first. */
MUST_CHECK bool reconcile_run(struct config *config, const struct reconcile_options *options,
                              struct reconcile_report *report, struct error *error);

#endif
