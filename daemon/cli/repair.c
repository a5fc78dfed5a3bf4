/* The commands for repairs: reconcile, dead list, dead retry, dead drop, warm and forget. */
#include "repair/repair.h"
#include "base/thread.h"
#include "cli/command.h"
#include "flush/dead_letters.h"
#include "repair/reconcile.h"
#include "tables/schema.h"

#include <inttypes.h>

static int64_t surplus_rows(const struct reconcile_report *report)
{
    return report->orphans + report->duplicates;
}

static void print_reconcile(const struct reconcile_report *report, bool prunes)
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

/* A fix makes counters and keys agree with the rows, which hides an accidental DELETE. */
static void print_replay_advice(const struct reconcile_report *report, bool finished, FILE *out)
{
    if (report->lowered > 0)
        fprintf(out, "Counters were lowered by %s%" PRId64 " in all. ", finished ? "" : "up to ",
                report->lowered);
    if (report->lowered > 0 || (report->fixed > 0 && report->has_unstored_pairs))
        fputs(
            "If rows were deleted by mistake, `likesync replay` can bring them back from a dump\n",
            out);
}

static bool check_outcome(const struct reconcile_report *report,
                          const struct reconcile_options *options, struct error *error)
{
    if (report->fixed < report->differences)
        return FAIL(error, ERROR_NO, "differences remain: %s",
                    options->fix ? "a constraint, a trigger or another writer may be in the way. "
                                   "`likesync reconcile` lists them"
                                 : "--fix corrects them");
    return !options->prune || report->pruned == surplus_rows(report) ||
           FAIL(error, ERROR_NO, "some rows could not be removed: see `likesync dead list`");
}

static json_t *reconcile_to_json(const struct reconcile_report *report)
{
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:I, s:I}",          //
                     "compared", (json_int_t)report->compared,       //
                     "differences", (json_int_t)report->differences, //
                     "fixed", (json_int_t)report->fixed,             //
                     "lowered", (json_int_t)report->lowered,         //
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
        print_json_line(reconcile_to_json(&report));
    else if (report.complete)
        print_reconcile(&report, options.prune);
    print_replay_advice(&report, ok, invocation->flags & FLAG_JSON ? stderr : stdout);
    text_free(&report.examples);
    return ok && check_outcome(&report, &options, error);
}

static void print_line(const struct stored_letter *letter, void *context)
{
    (void)context;
    printf("%" PRId64 "\t%sZ\t%s\t%s\t%s\n", letter->id, letter->created_at, letter->entry,
           letter->event, letter->reason);
}

/* Prints one element of a JSON array, so that the whole list is never in memory. The context is
 * the number printed so far. */
static void print_element(const struct stored_letter *letter, void *context)
{
    size_t *printed = context;
    json_t *object = json_pack("{s:I, s:s, s:s, s:s, s:s}", "id", (json_int_t)letter->id,
                               "created_at", letter->created_at, "entry", letter->entry, "event",
                               letter->event, "reason", letter->reason);
    fputs((*printed)++ > 0 ? ",\n " : "[", stdout);
    print_json(object);
    json_decref(object);
}

bool command_dead_list(const struct invocation *invocation, struct error *error)
{
    bool json = invocation->flags & FLAG_JSON;
    struct db *db = db_new(invocation->config, DB_READER);
    struct dead_count count;
    size_t printed = 0;
    bool ok = db_require_own_tables(db, error) && db_count_dead_letters(db, &count, error) &&
              db_list_dead_letters(db, json ? print_element : print_line, &printed, error);
    if (ok && json)
        puts(printed > 0 ? "]" : "[]");
    if (ok && count.unlisted > 0)
        log_warning("%" PRId64 " more were only counted, past dead_letter_limit", count.unlisted);
    db_free(db);
    return ok;
}

static bool check_ids_or_all(const struct invocation *invocation, struct error *error)
{
    return (invocation->arguments.count > 0) != ((invocation->flags & FLAG_ALL) != 0) ||
           FAIL(error, ERROR_INPUT, "%s takes either ids from `likesync dead list`, or --all",
                invocation->command->name);
}

static void print_retry(const struct retry_report *report, bool json)
{
    if (json)
        print_json_line(json_pack("{s:I, s:I, s:I, s:I}",                     //
                                  "stored", (json_int_t)report->stored,       //
                                  "overruled", (json_int_t)report->overruled, //
                                  "failed", (json_int_t)report->failed,       //
                                  "refused", (json_int_t)report->refused));
    else
        printf("%s%" PRId64 " stored, %" PRId64 " overruled by later events, %" PRId64
               " failed again, %" PRId64 " refused\n",
               text_string(&report->refusals), report->stored, report->overruled, report->failed,
               report->refused);
}

bool command_dead_retry(const struct invocation *invocation, struct error *error)
{
    stop_on_signals(EXIT_NO);
    struct retry_report report = {0};
    bool ok = check_ids_or_all(invocation, error) &&
              retry_run(invocation->config, &invocation->arguments, &report, error);
    if (ok)
        print_retry(&report, invocation->flags & FLAG_JSON);
    text_free(&report.refusals);
    return ok && (report.failed + report.refused == 0 ||
                  FAIL(error, ERROR_NO, "some dead letters remain: see `likesync dead list`"));
}

bool command_dead_drop(const struct invocation *invocation, struct error *error)
{
    int64_t dropped = 0;
    if (!check_ids_or_all(invocation, error) ||
        !letters_drop(invocation->config, &invocation->arguments, &dropped, error))
        return false;
    if (invocation->flags & FLAG_JSON)
        print_json_line(json_pack("{s:I}", "dropped", (json_int_t)dropped));
    else
        printf("%" PRId64 " dropped\n", dropped);
    return true;
}

bool command_warm(const struct invocation *invocation, struct error *error)
{
    stop_on_signals(EXIT_NO);
    int64_t loaded = 0;
    if (!warm_run(invocation->config, &loaded, error))
        return false;
    printf("%" PRId64 " keys loaded\n", loaded);
    return true;
}

bool command_forget(const struct invocation *invocation, struct error *error)
{
    struct forget_request request = {
        .type = invocation->arguments.items[0],
        .ids = list_slice(&invocation->arguments, 1, invocation->arguments.count),
        .scan = invocation->flags & FLAG_SCAN,
    };
    stop_on_signals(EXIT_NO);
    bool ok = forget_run(invocation->config, &request, error);
    for (size_t i = 0; i < request.forgotten.count; i++)
        printf("%s %s is forgotten\n", request.type, (const char *)request.forgotten.items[i]);
    list_release(&request.forgotten);
    return ok;
}
