#include "cli/command.h"

#include "base/stop.h"
#include "cli/output.h"
#include "tools/reconcile.h"

#include <inttypes.h>

static int64_t surplus_rows(const struct reconcile_report *report)
{
    return report->orphans + report->duplicates;
}

static void print_text(const struct reconcile_report *report, bool prunes)
{
    fputs(text_string(&report->examples), stdout);
    if (report->differences > 0)
        printf("%" PRId64 " of %" PRId64 " counters and keys differed, and %" PRId64
               " were fixed\n",
               report->differences, report->compared, report->fixed);
    if (surplus_rows(report) == 0)
        return;
    printf("%" PRId64 " orphaned and %" PRId64 " duplicate rows", report->orphans,
           report->duplicates);
    if (prunes)
        printf(", of which %" PRId64 " were removed\n", report->pruned);
    else
        puts(": --prune removes them");
}

static bool check_outcome(const struct reconcile_report *report,
                          const struct reconcile_options *options, struct error *error)
{
    if (report->fixed < report->differences)
        return FAIL(error, ERROR_NO, "differences remain: %s",
                    options->fix ? "a constraint, a trigger or another writer may be in the way. "
                                   "`likesync reconcile` lists them"
                                 : "--fix mends them");
    return !options->prune || report->pruned == surplus_rows(report) ||
           FAIL(error, ERROR_NO, "some rows could not be removed: see `likesync dead list`");
}

static json_t *to_json(const struct reconcile_report *report)
{
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:I}",               //
                     "compared", (json_int_t)report->compared,       //
                     "differences", (json_int_t)report->differences, //
                     "fixed", (json_int_t)report->fixed,             //
                     "orphans", (json_int_t)report->orphans,         //
                     "duplicates", (json_int_t)report->duplicates,   //
                     "pruned", (json_int_t)report->pruned);
}

bool command_reconcile(const struct invocation *invocation, struct error *error)
{
    stop_on_signals(EXIT_NO);
    struct reconcile_options options = {
        .fix = invocation->flags & FLAG_FIX,
        .prune = invocation->flags & FLAG_PRUNE,
        .force = invocation->flags & FLAG_FORCE,
        .type = invocation->type,
        .from = invocation->from,
        .to = invocation->to,
        .throttle_ms = invocation->throttle_ms,
    };
    struct reconcile_report report = {0};
    bool ok = reconcile_run(invocation->config, &options, &report, error);
    if (report.complete && (invocation->flags & FLAG_JSON))
        print_json_line(to_json(&report));
    else if (report.complete)
        print_text(&report, options.prune);
    text_free(&report.examples);
    return ok && check_outcome(&report, &options, error);
}
