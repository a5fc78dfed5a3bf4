/* What the parts of `reconcile` share: the differences that have been found. */
#ifndef TOOLS_AUDIT_H
#define TOOLS_AUDIT_H

#include "base/sorter.h"
#include "model/item.h"
#include "tools/reconcile.h"
#include "tools/tool.h"

/* In the order in which they are mended. */
enum scope_kind { SCOPE_ROWS, SCOPE_COUNTERS, SCOPE_KEYS };

/* One relation's surplus rows, its counters, or one view's keys. */
struct scope {
    enum scope_kind kind;
    const struct relation *relation;
    const struct view *view;
    int64_t compared, differing;
};

struct audit {
    struct tool tool;
    const struct reconcile_options *options;
    struct reconcile_report *report;
    bool *chosen; /* for each relation: whether it is looked at */
    struct scope *scopes;
    size_t scope_count;
    struct sorter *found; /* a record for each difference */
    int examples;
};

/* `index` is the relation's, or for SCOPE_KEYS the view's. */
struct scope *audit_scope(const struct audit *audit, enum scope_kind kind, size_t index);

/* Notes a difference. The format gives its line in the report. */
PRINTF_LIKE(5)
MUST_CHECK bool audit_note(struct audit *audit, const struct scope *scope, const char *subject,
                           struct error *error, const char *format, ...);

/* Each reads a part of a record in `found`. */
struct scope *audit_record_scope(const struct audit *audit, struct span record);
struct span audit_record_subject(struct span record);

/* Call it after each chunk: it shows the progress, and keeps to the throttle. */
MUST_CHECK bool audit_step(struct audit *audit, struct scope *scope, size_t compared,
                           struct error *error);

/* The two passes. */
MUST_CHECK bool audit_rows(struct audit *audit, const struct relation *relation,
                           struct error *error);
MUST_CHECK bool audit_keys(struct audit *audit, struct error *error);

#endif
