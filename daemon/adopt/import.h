/* `likesync import`: brings the pairs that exist only in Redis into MySQL. It scans the keys, and
 * appends an ordinary event for each pair that MySQL lacks. It removes only the pairs of forgotten
 * ids, so it can be interrupted and run again.
 *
 * If it skips any of a relation's data, the relation keeps awaiting an import. Otherwise the next
 * fill of those keys would remove the skipped data. */
#ifndef ADOPT_IMPORT_H
#define ADOPT_IMPORT_H

#include "model/config.h"

/* Why something was not imported. */
enum skip {
    SKIP_NO_TARGET,
    SKIP_BAD_KEY,
    SKIP_SERIALIZED_KEY,
    SKIP_WRONG_TYPE,
    SKIP_BAD_MEMBER,
    SKIP_SERIALIZED_MEMBER,
    SKIP_BAD_TIME,
    SKIP_BAD_COUNT,
    SKIP_NO_COUNTER,
    SKIP_REFUSED,
    SKIPS,
};

/* Starts zeroed, except for the two options. */
struct import_report {
    bool dry_run, accept_skipped;
    int64_t keys, pairs; /* how many were read */
    int64_t imported, counters_raised;
    int64_t skipped[SKIPS];
    struct text examples[SKIPS]; /* each a printable key or pair, or empty */
    struct text awaiting_import; /* the names of the relations that still await an import */
};
void import_report_free(struct import_report *report);

/* Call stop_on_signals first. */
MUST_CHECK bool import_run(struct config *config, struct import_report *report,
                           struct error *error);

#endif
