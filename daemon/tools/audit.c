#include "tools/audit.h"

#include "base/stop.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { EXAMPLES_MAX = 20 };

/* A record is its scope's place in the array, high byte first, and then its subject. */
enum { PLACE_BYTES = 2 };

struct scope *audit_scope(const struct audit *audit, enum scope_kind kind, size_t index)
{
    return &audit->scopes[kind * audit->tool.model->relations.count + index];
}

bool audit_note(struct audit *audit, const struct scope *scope, const char *subject,
                struct error *error, const char *format, ...)
{
    struct text *examples = &audit->report->examples;
    if (++audit->examples <= EXAMPLES_MAX) {
        va_list args;
        va_start(args, format);
        text_format_list(examples, format, args);
        va_end(args);
        text_add(examples, "\n");
    } else if (audit->examples == EXAMPLES_MAX + 1) {
        text_add(examples, "...\n");
    }
    size_t place = (size_t)(scope - audit->scopes);
    char record[SORTER_RECORD_MAX];
    int length =
        snprintf(record, sizeof record, "%c%c%s", (int)(place / 256), (int)(place % 256), subject);
    return sorter_add(audit->found, (struct span){record, (size_t)length}, error);
}

struct scope *audit_record_scope(const struct audit *audit, struct span record)
{
    const unsigned char *place = (const unsigned char *)record.bytes;
    return &audit->scopes[place[0] * 256 + place[1]];
}

struct span audit_record_subject(struct span record)
{
    return (struct span){record.bytes + PLACE_BYTES, record.length - PLACE_BYTES};
}

bool audit_step(struct audit *audit, struct scope *scope, size_t compared, struct error *error)
{
    scope->compared += (int64_t)compared;
    audit->report->compared += (int64_t)compared;
    if (isatty(STDERR_FILENO)) /* Cron mails whatever is printed. */
        progress_show(&audit->tool.progress, "%" PRId64 " compared", audit->report->compared);
    if (audit->options->throttle_ms > 0)
        stop_wait(audit->options->throttle_ms, -1);
    return tool_go_on(&audit->tool, error);
}
