/* A follow that is repeated before the import finds no row, so it makes one with its own time. The
 * held zset still has the first time, and this gives that back to the row.
 *
 * It goes by the retained events, so that it touches no row that the application wrote.
 *
 * Adopts the pairs that exist only in Redis. It walks the keys, and appends an ordinary event for
 * each pair that MySQL lacks. It removes nothing, so it can be interrupted and run again.
 *
 * A relation of which it skips anything stays held, since a repair would remove that. */
#ifndef ADOPT_IMPORT_H
#define ADOPT_IMPORT_H

#include "model/config.h"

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

/* Starts zeroed, but for its options. */
struct import_report {
    bool dry_run, accept_skipped;
    int64_t keys, pairs; /* that it looked at */
    int64_t imported, counters_raised;
    int64_t skipped[SKIPS];
    struct text examples[SKIPS]; /* each a printable key or pair, or empty */
    struct text awaiting_import; /* the relations that it could not adopt */
};
void import_report_free(struct import_report *report);

/* Call stop_on_signals first. */
MUST_CHECK bool import_run(struct config *config, struct import_report *report,
                           struct error *error);

#endif
