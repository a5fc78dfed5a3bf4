#include "adopt/import.h"
#include "adopt/suggest/suggest.h"
#include "api/install.h"
#include "base/embedded.h"
#include "base/thread.h"
#include "cli/command.h"
#include "config/load.h"
#include "stream/state.h"
#include "tables/schema.h"

#include <inttypes.h>

static void print_sql(const struct model *model)
{
    struct arena arena = {0};
    struct list statements = {0};
    ddl_list(model, &arena, &statements);
    for (size_t i = 0; i < statements.count; i++)
        printf("%s%s;\n", i > 0 ? "\n" : "", ((const struct ddl *)statements.items[i])->sql);
    list_release(&statements);
    arena_free(&arena);
}

static bool set_up_mysql(struct config *config, struct error *error)
{
    struct db *db = db_new(config, DB_READER);
    struct text created = {0};
    bool ok = db_create_tables(db, &created, error);
    if (created.length > 0)
        printf("MySQL: created %s\n", text_string(&created));
    ok = ok && db_bind(db, config, error);
    if (ok && created.length == 0)
        puts("MySQL: every table is there");
    text_free(&created);
    db_free(db);
    return ok;
}

static bool set_up_redis(const struct config *config, struct error *error)
{
    struct redis *redis = redis_new(config);
    bool in_force = false;
    bool ok = redis_check_database(redis, error) && redis_install_library(redis, error) &&
              redis_install_settings(redis, "", &in_force, error);
    if (ok && in_force)
        printf("Redis: the functions are installed for %s\n", config->stream);
    else if (ok)
        puts("Redis: a daemon is running with other settings: restart it to bring in these");
    redis_free(redis);
    return ok;
}

bool command_init(const struct invocation *invocation, struct error *error)
{
    if (invocation->flags & FLAG_SUGGEST)
        return command_suggest(invocation, error);
    if (invocation->flags & FLAG_PRINT) {
        print_sql(&invocation->config->model);
        return true;
    }
    return set_up_mysql(invocation->config, error) && set_up_redis(invocation->config, error);
}

static bool print_config(struct survey *survey, const char *database, struct error *error)
{
    struct list drafts = guess_relations(survey);
    if (drafts.count == 0)
        return FAIL(error, ERROR_NO,
                    "no table in database %s looks like likes or follows: plain `likesync init` "
                    "creates the default tables",
                    database);
    struct text config = {0};
    guess_write(&config, &drafts);
    fputs(text_string(&config), stdout);
    text_free(&config);
    return true;
}

bool command_suggest(const struct invocation *invocation, struct error *error)
{
    if (invocation->flags & FLAG_PRINT)
        return FAIL(error, ERROR_INPUT, "init takes --print or --suggest, not both");
    struct db *db = db_new(invocation->config, DB_READER);
    struct survey survey = {0};
    bool ok = db_survey(db, &survey, error) &&
              print_config(&survey, invocation->config->mysql.database, error);
    arena_free(&survey.arena);
    db_free(db);
    return ok;
}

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
    if (ok && report.awaiting_import.length > 0)
        ok = FAIL(error, ERROR_NO,
                  "still held, so that what was skipped stays in Redis: %s. Mend that and run this "
                  "again, or give it up with --accept-skipped",
                  text_string(&report.awaiting_import));
    import_report_free(&report);
    return ok;
}

bool command_script(const struct invocation *invocation, struct error *error)
{
    (void)invocation, (void)error;
    printf("-- likesync %s. Call it as: EVAL <this> 1 <stream> <function> <argument>...\n"
           "local FORMAT = %d\n%s",
           LIKESYNC_VERSION, LIKESYNC_FORMAT, embedded_script);
    return true;
}
