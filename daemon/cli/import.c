#include "cli/command.h"

#include "base/stop.h"
#include "cli/output.h"
#include "tools/import.h"

#include <inttypes.h>

static const struct {
    const char *name, *what;
} reasons[] = {
    [SKIP_NO_TARGET] = {"no_target", "pairs or counts whose target does not exist"},
    [SKIP_BAD_KEY] = {"bad_key", "keys whose name holds no valid id"},
    [SKIP_SERIALIZED_KEY] = {"serialized_key", "keys whose name is JDK-serialized"},
    [SKIP_WRONG_TYPE] = {"wrong_type", "keys of the wrong type"},
    [SKIP_BAD_MEMBER] = {"bad_member", "members that are no valid id"},
    [SKIP_SERIALIZED_MEMBER] = {"serialized_member", "members that are JDK-serialized or quoted"},
    [SKIP_BAD_TIME] = {"bad_time", "members whose score is no time that the column takes"},
    [SKIP_BAD_COUNT] = {"bad_count", "counts that are no number"},
    [SKIP_NO_COUNTER] = {"no_counter", "counts above their rows, with no counter to hold them"},
    [SKIP_REFUSED] = {"dead",
                      "events that became dead letters meanwhile: see `likesync dead list`"},
};

static void print_text(const struct import_report *report)
{
    printf("%s %" PRId64 " of the %" PRId64 " pairs in %" PRId64 " keys, and %s %" PRId64
           " counters\n",
           report->dry_run ? "Would import" : "Imported", report->imported, report->pairs,
           report->keys, report->dry_run ? "raise" : "raised", report->counters_raised);
    for (size_t i = 0; i < SKIPS; i++)
        if (report->skipped[i] > 0)
            printf("Skipped %" PRId64 " %s%s%s\n", report->skipped[i], reasons[i].what,
                   report->examples[i].length > 0 ? ", as in " : "",
                   text_string(&report->examples[i]));
}

static json_t *to_json(const struct import_report *report)
{
    json_t *skipped = json_object();
    for (size_t i = 0; i < SKIPS; i++)
        if (report->skipped[i] > 0)
            json_object_set_new(skipped, reasons[i].name, json_integer(report->skipped[i]));
    return json_pack("{s:I, s:I, s:I, s:I, s:o}",                            //
                     "keys", (json_int_t)report->keys,                       //
                     "pairs", (json_int_t)report->pairs,                     //
                     "imported", (json_int_t)report->imported,               //
                     "counters_raised", (json_int_t)report->counters_raised, //
                     "skipped", skipped);
}

bool command_import(const struct invocation *invocation, struct error *error)
{
    stop_on_signals(EXIT_NO);
    struct import_report report = {.dry_run = invocation->flags & FLAG_DRY_RUN,
                                   .accept_skipped = invocation->flags & FLAG_ACCEPT_SKIPPED};
    bool ok = import_run(invocation->config, &report, error);
    if (ok && (invocation->flags & FLAG_JSON))
        print_json_line(to_json(&report));
    else if (ok)
        print_text(&report);
    if (ok && report.still_held.length > 0)
        ok = FAIL(error, ERROR_NO,
                  "still held, so that what was skipped stays in Redis: %s. Mend that and run this "
                  "again, or give it up with --accept-skipped",
                  text_string(&report.still_held));
    import_report_free(&report);
    return ok;
}
