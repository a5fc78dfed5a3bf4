#include "cli/command.h"

#include "base/log.h"
#include "base/stop.h"
#include "cli/output.h"
#include "mysql/dead_letters.h"
#include "mysql/schema.h"
#include "tools/letters.h"
#include "tools/retry.h"

#include <inttypes.h>

static void print_line(const struct stored_letter *letter, void *context)
{
    (void)context;
    printf("%" PRId64 "\t%sZ\t%s\t%s\t%s\n", letter->id, letter->created_at, letter->entry,
           letter->event, letter->reason);
}

/* One at a time, so that memory does not grow with the list. The context counts them. */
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

static bool check_choice(const struct invocation *invocation, struct error *error)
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
    bool ok = check_choice(invocation, error) &&
              retry_run(invocation->config, &invocation->arguments, &report, error);
    if (ok)
        print_retry(&report, invocation->flags & FLAG_JSON);
    text_free(&report.refusals);
    return ok && (report.failed + report.refused == 0 ||
                  FAIL(error, ERROR_NO, "some are still dead: see `likesync dead list`"));
}

bool command_dead_drop(const struct invocation *invocation, struct error *error)
{
    int64_t dropped = 0;
    if (!check_choice(invocation, error) ||
        !letters_drop(invocation->config, &invocation->arguments, &dropped, error))
        return false;
    if (invocation->flags & FLAG_JSON)
        print_json_line(json_pack("{s:I}", "dropped", (json_int_t)dropped));
    else
        printf("%" PRId64 " dropped\n", dropped);
    return true;
}
