#include "config/load.h"

#include "base/embedded.h"
#include "config/environment.h"
#include "config/sections.h"
#include "login/login.h"
#include "mysql/sql.h"
#include "tables/bind.h"
#include "tables/schema.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CONFIG(field) offsetof(struct config, field)

enum { STREAM_NAME_MAX = 200, BATCH_LIMIT = 100000 };

static const struct setting metrics_settings[] = {
    {"host", SETTING_NAME, offsetof(struct endpoint, host), "\"127.0.0.1\"", .max = 255},
    {"port", SETTING_NUMBER, offsetof(struct endpoint, port), "9464", .required = true, .min = 1,
     .max = 65535},
    {0},
};

static const char *const log_formats[] = {"text", "json", NULL};

static const struct duration_word keep_words[] = {{"never", 0}, {"always", DURATION_MAX_MS}, {0}};

static const struct setting top_settings[] = {
    {"redis", SETTING_GROUP, CONFIG(redis), "{ host = \"127.0.0.1\"; port = 6379; }",
     .required = true, .members = redis_server_settings},
    {"mysql", SETTING_GROUP, CONFIG(mysql),
     "{ host = \"127.0.0.1\"; user = \"likesync\"; password = \"...\"; database = \"forum\"; }",
     .required = true, .members = mysql_server_settings},
    {"stream", SETTING_NAME, CONFIG(stream), "\"" LIKESYNC_DEFAULT_STREAM "\"",
     .max = STREAM_NAME_MAX},
    {"partitions", SETTING_NUMBER, CONFIG(partitions), "32", .min = 1, .max = PARTITIONS_MAX},
    {"flush_interval", SETTING_DURATION, CONFIG(flush_interval_ms), "\"50ms\"", .min = 1,
     .max = HOUR_MS},
    {"batch_size", SETTING_NUMBER, CONFIG(batch_size), "100000", .min = 1, .max = BATCH_LIMIT},
    {"backlog_limit", SETTING_NUMBER, CONFIG(backlog_limit), "5000000", .min = 1, .max = INT32_MAX},
    {"dead_letter_limit", SETTING_NUMBER, CONFIG(dead_letter_limit), "100000", .max = INT32_MAX},
    {"retain_for", SETTING_DURATION, CONFIG(retain_ms), "\"72h\"", .max = DURATION_MAX_MS},
    {"retain_events", SETTING_NUMBER, CONFIG(retain_events), "5000000", .max = INT32_MAX},
    {"feed_length", SETTING_NUMBER, CONFIG(feed_length), "1000000", .min = 1, .max = INT32_MAX},
    {"keep_cached", SETTING_DURATION, CONFIG(keep_ms), "\"1d\"", .min = SECOND_MS,
     .max = DURATION_MAX_MS, .words = keep_words},
    {"lease", SETTING_DURATION, CONFIG(lease_ms), "\"3s\"", .min = 200, .max = MINUTE_MS},
    {"fix_limit_percent", SETTING_NUMBER, CONFIG(fix_limit_percent), "20", .max = 100},
    {"resume_automatically", SETTING_BOOL, CONFIG(resume_automatically), .example = "true"},
    {"metrics", SETTING_GROUP, CONFIG(metrics), "{ port = 9464; }", .members = metrics_settings},
    {"log_format", SETTING_CHOICE, CONFIG(log_format), "\"json\"", .choices = log_formats},
    {"types", .kind = SETTING_CUSTOM},
    {"user_type", SETTING_NAME, CONFIG(model.user_type), "\"user\"", .max = 32},
    {"mixed_case_ids", SETTING_BOOL, CONFIG(model.mixed_case_ids), .example = "true"},
    {"relations", .kind = SETTING_CUSTOM},
    {"received", .kind = SETTING_CUSTOM},
    {"rows", SETTING_GROUP, .example = "{ user = { columns = [\"username\"]; }; }"},
    {"tickets", SETTING_GROUP, .example = "{ table = \"login_ticket\"; }"},
    {"captchas", SETTING_GROUP, .example = "{ ttl = \"60s\"; }"},
    {0},
};

static const struct config defaults = {
    .redis = {.endpoint = {"127.0.0.1", 6379}, .timeout_ms = 5 * SECOND_MS},
    .mysql = {.endpoint = {"127.0.0.1", 3306}, .timeout_ms = MINUTE_MS},
    .stream = LIKESYNC_DEFAULT_STREAM,
    .flush_interval_ms = 50,
    .batch_size = 100000,
    .backlog_limit = 5000000,
    .dead_letter_limit = 100000,
    .retain_ms = 72 * HOUR_MS,
    .retain_events = 5000000,
    .feed_length = 1000000,
    .keep_ms = DAY_MS,
    .lease_ms = 3 * SECOND_MS,
    .fix_limit_percent = 20,
    .metrics = {.host = "127.0.0.1"},
    .log_format = "text",
    .model = {.user_type = "user"},
};

static bool make_partitions(struct config *config, struct error *error)
{
    struct source *file = config->file;
    struct model *model = &config->model;
    if (config->partitions == 0 && server_is_cluster(&config->redis))
        config->partitions = PARTITIONS_ON_CLUSTER;
    partitions_create(model, (size_t)config->partitions, config->stream, &file->arena);

    const config_setting_t *root = config_root_setting(&file->tree);
    if (strstr(config->stream, ":likesync}"))
        return SOURCE_FAIL(file, root, error,
                           "stream must not have a partition's prefix: `partitions` adds that");
    if (strlen(partition_at(model, 0)->stream) > STREAM_NAME_MAX)
        return SOURCE_FAIL(file, root, error,
                           "stream is longer than %d bytes with a partition's prefix",
                           STREAM_NAME_MAX);
    return !(model->partitioned && model_has_app_managed_keys(model)) ||
           SOURCE_FAIL(file, root, error,
                       "application_writes_keys needs an unpartitioned Redis: move the application "
                       "to the functions before you set `partitions` or `cluster`");
}

/* Takes ownership of `file`, which is NULL if it could not be opened. */
static struct config *read_config(struct source *file, struct error *error)
{
    if (!file)
        return NULL;
    struct config *config = memory_new(sizeof *config);
    *config = defaults;
    config->file = file;
    config->defaults = source_open_string("the default config", embedded_default_config, error);
    if (config->defaults &&
        settings_read(file, config_root_setting(&file->tree), top_settings, config, error) &&
        server_complete(file, "redis", &config->redis, error) &&
        server_complete(file, "mysql", &config->mysql, error) && relations_read(config, error) &&
        login_read(file, &config->model, error) && make_partitions(config, error))
        return config;
    config_close(config);
    return NULL;
}

void config_add_installed_path(struct text *path)
{
    char *program = realpath("/proc/self/exe", NULL);
    char *folder = dirname(program);
    const char *rest = embedded_config_path;
    for (; program && strncmp(rest, "../", 3) == 0; rest += 3)
        folder = dirname(folder);
    text_format(path, "%s/%s", strcmp(folder, "/") == 0 ? "" : folder, rest);
    free(program);
}

/* Variables can stand in for the installed file. Any other file was asked for, and must exist. */
static struct source *open_file(const char *path, struct error *error)
{
    struct text installed = {0};
    config_add_installed_path(&installed);
    bool none_installed =
        strcmp(path, text_string(&installed)) == 0 && access(path, F_OK) != 0 && errno == ENOENT;
    text_free(&installed);
    if (!none_installed)
        return source_open_file(path, error);
    struct source *empty = source_open_string(path, "", error);
    if (!empty || environment_has_settings(empty, top_settings))
        return empty;
    source_close(empty);
    error_set(error, ERROR_INPUT,
              "%s: %s: name a config with -c FILE or $LIKESYNC_CONFIG, or set variables such as "
              "LIKESYNC_REDIS_HOST",
              path, strerror(ENOENT));
    return NULL;
}

struct config *config_open_file(const char *path, struct error *error)
{
    struct source *file = open_file(path, error);
    if (file && !environment_apply(file, top_settings, error)) {
        source_close(file);
        return NULL;
    }
    return read_config(file, error);
}

struct config *config_open_string(const char *path, const char *text, struct error *error)
{
    return read_config(source_open_string(path, text, error), error);
}

void config_close(struct config *config)
{
    if (!config)
        return;
    list_release(&config->model.relations);
    list_release(&config->model.types);
    list_release(&config->model.views);
    source_close(config->file);
    source_close(config->defaults);
    arena_free(&config->tables);
    free(config);
}

static bool check_zone(struct db *db, const char *origin, const char *zone,
                       struct findings *findings, struct error *error)
{
    if (!zone)
        return true;
    sql_add(db_statement(db), "SELECT CONVERT_TZ('2020-01-01', '+00:00', %s)", zone);
    if (!db_run(db, error))
        return false;
    if (!db_row(db)[0])
        findings_add(findings, FOUND_FATAL,
                     "%s: MySQL does not know the time zone \"%s\": write an offset such as "
                     "\"+08:00\", or load its zone tables with mysql_tzinfo_to_sql",
                     origin, zone);
    return true;
}

static bool bind_row_caches(struct db *db, struct config *config, struct findings *findings,
                            struct error *error)
{
    struct ticket_table *tickets = config->model.tickets;
    for (size_t i = 0; i < config->model.row_caches.count; i++) {
        struct row_cache *cache = config->model.row_caches.items[i];
        if (!db_describe_table(db, cache->table, &config->tables, &cache->info, error))
            return false;
        cache->bound = row_cache_tickets(cache)
                           ? ticket_table_bind(tickets, &config->model, findings)
                           : row_cache_bind(cache, &config->model, findings);
    }
    return !tickets || check_zone(db, tickets->cache.origin, tickets->expiry.zone, findings, error);
}

bool db_bind_tables(struct db *db, struct config *config, struct findings *findings,
                    struct error *error)
{
    struct arena *arena = &config->tables;
    arena_free(arena);
    for (size_t i = 0; i < config->model.relations.count; i++) {
        struct relation *relation = config->model.relations.items[i];
        struct target_table *targets = &relation->targets;
        if (!db_describe_table(db, relation->pairs.name, arena, &relation->pairs.info, error) ||
            (targets->name &&
             !db_describe_table(db, targets->name, arena, &targets->info, error)) ||
            !check_zone(db, relation->origin, relation->pairs.time.zone, findings, error))
            return false;
        relation->bound = relation_bind(relation, &config->model, arena, findings);
    }
    for (size_t i = 0; i < config->model.user_counters.count; i++) {
        struct relation *counter = config->model.user_counters.items[i];
        if (!db_describe_table(db, counter->targets.name, arena, &counter->targets.info, error))
            return false;
        counter->bound = user_counter_bind(counter, &config->model, arena, findings);
    }
    if (!bind_row_caches(db, config, findings, error))
        return false;
    config->bound = findings_count(findings, FOUND_MISSING) == 0;
    return true;
}

bool db_bind(struct db *db, struct config *config, struct error *error)
{
    struct findings findings = {0};
    bool ok = config->bound || (db_bind_tables(db, config, &findings, error) &&
                                findings_allow_start(&findings, error));
    findings_free(&findings);
    return ok;
}
