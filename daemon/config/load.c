#include "config/load.h"

#include "base/clock.h"
#include "base/embedded.h"
#include "config/relations.h"
#include "config/servers.h"
#include "login/settings.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>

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
    {"flush_interval", SETTING_DURATION, CONFIG(flush_interval_ms), "\"50ms\"", .min = 1,
     .max = HOUR_MS},
    {"batch_size", SETTING_NUMBER, CONFIG(batch_size), "50000", .min = 1, .max = BATCH_LIMIT},
    {"backlog_limit", SETTING_NUMBER, CONFIG(backlog_limit), "5000000", .min = 1, .max = INT32_MAX},
    {"dead_letter_limit", SETTING_NUMBER, CONFIG(dead_letter_limit), "100000", .max = INT32_MAX},
    {"retain_for", SETTING_DURATION, CONFIG(retain_ms), "\"72h\"", .max = DURATION_MAX_MS},
    {"retain_events", SETTING_NUMBER, CONFIG(retain_events), "5000000", .max = INT32_MAX},
    {"keep_cached", SETTING_DURATION, CONFIG(keep_ms), "\"1d\"", .min = SECOND_MS,
     .max = DURATION_MAX_MS, .words = keep_words},
    {"lease", SETTING_DURATION, CONFIG(lease_ms), "\"3s\"", .min = 200, .max = MINUTE_MS},
    {"fix_limit_percent", SETTING_NUMBER, CONFIG(fix_limit_percent), "20", .max = 100},
    {"resume_automatically", SETTING_BOOL, CONFIG(resume_automatically), .example = "true"},
    {"metrics", SETTING_GROUP, CONFIG(metrics), "{ port = 9464; }", .members = metrics_settings},
    {"log_format", SETTING_CHOICE, CONFIG(log_format), "\"json\"", .choices = log_formats},
    {"types", .kind = SETTING_CUSTOM},
    {"user_type", SETTING_NAME, CONFIG(model.user_type), "\"user\"", .max = 32},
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
    .batch_size = 50000,
    .backlog_limit = 5000000,
    .dead_letter_limit = 100000,
    .retain_ms = 72 * HOUR_MS,
    .retain_events = 5000000,
    .keep_ms = DAY_MS,
    .lease_ms = 3 * SECOND_MS,
    .fix_limit_percent = 20,
    .metrics = {.host = "127.0.0.1"},
    .log_format = "text",
    .model = {.user_type = "user"},
};

static bool read_config(struct config *config, struct error *error)
{
    struct source *file = config->file;
    config->defaults = source_open_string("the default config", embedded_default_config, error);
    return config->defaults &&
           settings_read(file, config_root_setting(&file->tree), top_settings, config, error) &&
           server_complete(file, "redis", &config->redis, error) &&
           server_complete(file, "mysql", &config->mysql, error) && relations_read(config, error) &&
           login_read(file, &config->model, error);
}

static struct config *open_source(struct source *file, struct error *error)
{
    if (!file)
        return NULL;
    struct config *config = memory_new(sizeof *config);
    *config = defaults;
    config->file = file;
    if (read_config(config, error))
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

struct config *config_open_file(const char *path, struct error *error)
{
    return open_source(source_open_file(path, error), error);
}

struct config *config_open_string(const char *path, const char *text, struct error *error)
{
    return open_source(source_open_string(path, text, error), error);
}

void config_close(struct config *config)
{
    if (!config)
        return;
    relations_free(&config->model);
    source_close(config->file);
    source_close(config->defaults);
    arena_free(&config->tables);
    free(config);
}
