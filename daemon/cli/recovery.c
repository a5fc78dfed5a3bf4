/* The commands for recovering from a backup: pause, resume and replay. */
#include "recovery/recovery.h"
#include "base/clock.h"
#include "base/thread.h"
#include "cli/command.h"

#include <inttypes.h>

bool command_pause(const struct invocation *invocation, struct error *error)
{
    if (!pause_run(invocation->config, invocation->timeout_ms, error))
        return false;
    puts("Paused: likesync does not use MySQL, and events wait in Redis until `likesync resume`");
    return true;
}

static void print_forgets(FILE *file, const struct forget_list *forgets, unsigned flags)
{
    const char *names = text_string(&forgets->names);
    bool dry_run = flags & FLAG_DRY_RUN;
    if (forgets->count > 0 && (flags & FLAG_UNDO_FORGET))
        fprintf(file, "%s the forget of %s\n", dry_run ? "Would undo" : "Undoing", names);
    else if (forgets->count > 0)
        fprintf(file, "%s the forget of %s (--undo-forget would bring back its rows)\n",
                dry_run ? "Would repeat" : "Repeating", names);
}

/* Only the operator knows whether a post with the same id is still the same post. */
static void print_dead_letters(FILE *file, int64_t count)
{
    if (count > 0)
        fprintf(file,
                "%" PRId64 " dead letters are waiting: see `likesync dead list`. If their targets "
                "are back, run `likesync dead retry --all`\n",
                count);
}

static void warn_of_gap(const struct invocation *invocation, const struct text *gap)
{
    log_warning("%s", text_string(gap));
    if (model_has_app_managed_keys(&invocation->config->model))
        log_warning("the application's own keys may have what was lost: run `likesync import`");
}

static void print_resumption(const struct resumption *resumption, unsigned flags)
{
    printf("%s %" PRId64 " retained events", resumption->dry_run ? "Would replay" : "Replayed",
           resumption->events);
    if (resumption->events > 0)
        printf(", from %s UTC on", timestamp_of(resumption->since_ms).text);
    putchar('\n');
    print_forgets(stdout, &resumption->forgets, flags);
    print_dead_letters(stdout, resumption->dead);
}

bool command_resume(const struct invocation *invocation, struct error *error)
{
    stop_on_signals(EXIT_NO);
    struct resumption resumption = {
        .dry_run = invocation->flags & FLAG_DRY_RUN,
        .accept_gap = invocation->flags & FLAG_ACCEPT_GAP,
        .undo_forget = invocation->flags & FLAG_UNDO_FORGET,
    };
    bool ok = resume_run(invocation->config, &resumption, error);
    bool has_gap = resumption.gap.length > 0;
    if (ok || (resumption.dry_run && has_gap))
        print_resumption(&resumption, invocation->flags);
    if (ok && has_gap)
        warn_of_gap(invocation, &resumption.gap);
    else if (ok && resumption.may_have_gap)
        puts("No gap was found. If the dump lacks likesync's own tables, it must be newer than the "
             "oldest of those events");
    else if (ok)
        puts("No gap was found");
    resumption_free(&resumption);
    return ok;
}

static int64_t skipped_rows(const struct replay_report *report)
{
    return MAX(report->rows - (report->added - report->added_from_events), 0);
}

static void print_replay(const struct replay_report *report, bool dry_run)
{
    printf("Read %" PRId64 " rows. %s %" PRId64 ", of which %" PRId64 " from retained events\n",
           report->rows, dry_run ? "Would add" : "Added", report->added, report->added_from_events);
    if (skipped_rows(report) > 0)
        printf("Skipped %" PRId64 ": %" PRId64 " already exist, %" PRId64
               " were removed since, %" PRId64 " are inactive in the dump, %" PRId64
               " cannot be stored\n",
               skipped_rows(report), report->present, report->withdrawn, report->inactive,
               report->unusable);
    if (report->counters_lowered > 0)
        printf("Lowered %" PRId64 " counters to their rows\n", report->counters_lowered);
}

/* What the replay has left for the operator to decide. */
static void print_leftovers(FILE *file, const struct replay_report *report)
{
    const struct rejects *rejects = &report->rejects;
    if (rejects->count > 0)
        fprintf(file, "%" PRId64 " rows cannot be stored (%s lists them all):\n%s", rejects->count,
                rejects->path ? rejects->path : "--rejects FILE", text_string(&rejects->first));
    if (report->counters_above_rows > 0)
        fprintf(file,
                "%" PRId64 " counters stay above their rows: they were imported, or more rows are "
                "missing. See `likesync reconcile`\n",
                report->counters_above_rows);
    print_dead_letters(file, report->dead);
}

static json_t *replay_to_json(const struct replay_report *report)
{
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:b}", //
                     "rows", (json_int_t)report->rows,                                    //
                     "added", (json_int_t)report->added,                                  //
                     "skipped", (json_int_t)skipped_rows(report),                         //
                     "added_from_events", (json_int_t)report->added_from_events,          //
                     "present", (json_int_t)report->present,                              //
                     "withdrawn", (json_int_t)report->withdrawn,                          //
                     "inactive", (json_int_t)report->inactive,                            //
                     "unusable", (json_int_t)report->unusable,                            //
                     "rejected", (json_int_t)report->rejects.count,                       //
                     "dead", (json_int_t)report->dead,                                    //
                     "counters_lowered", (json_int_t)report->counters_lowered,            //
                     "counters_above_rows", (json_int_t)report->counters_above_rows,      //
                     "gap", report->gap.length > 0);
}

bool command_replay(const struct invocation *invocation, struct error *error)
{
    stop_on_signals(EXIT_NO);
    struct replay_options options = {
        .path = invocation->arguments.items[0],
        .database = invocation->database,
        .rejects_path = invocation->rejects_path,
        .dry_run = invocation->flags & FLAG_DRY_RUN,
        .accept_gap = invocation->flags & FLAG_ACCEPT_GAP,
        .undo_forget = invocation->flags & FLAG_UNDO_FORGET,
    };
    bool json = invocation->flags & FLAG_JSON;
    struct replay_report report = {0};
    bool ok = replay_run(invocation->config, &options, &report, error);
    if (ok && json)
        print_json_line(replay_to_json(&report));
    else if (ok)
        print_replay(&report, options.dry_run);
    if (ok) {
        print_forgets(json ? stderr : stdout, &report.forgets, invocation->flags);
        print_leftovers(json ? stderr : stdout, &report);
    }
    if (ok && report.gap.length > 0)
        warn_of_gap(invocation, &report.gap);
    replay_report_free(&report);
    return ok;
}
