#include "config/config.h"

#include "base/clock.h"
#include "base/embedded.h"
#include "config/relations.h"
#include "config/setting.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#define SERVER(field) offsetof(struct server_config, field)
#define CONFIG(field) offsetof(struct config, field)

enum { SOCKET_PATH_MAX = 107, STREAM_NAME_MAX = 200, BATCH_LIMIT = 100000 };

static const struct setting redis_settings[] = {
    {"host", SETTING_NAME, SERVER(host), "\"127.0.0.1\"", .max = 255},
    {"port", SETTING_NUMBER, SERVER(port), "6379", .min = 1, .max = 65535},
    {"socket", SETTING_NAME, SERVER(socket), "\"/run/redis/redis.sock\"", .max = SOCKET_PATH_MAX},
    {"db", SETTING_NUMBER, SERVER(db), "0", .max = INT32_MAX},
    {"user", SETTING_NAME, SERVER(user), "\"likesync\"", .max = 255},
    {"password", SETTING_STRING, SERVER(password), .example = "\"...\""},
    {"timeout", SETTING_DURATION, SERVER(timeout_ms), "\"5s\"", .min = 100, .max = HOUR_MS},
    {0},
};

static const struct setting mysql_settings[] = {
    {"host", SETTING_NAME, SERVER(host), "\"127.0.0.1\"", .max = 255},
    {"port", SETTING_NUMBER, SERVER(port), "3306", .min = 1, .max = 65535},
    {"socket", SETTING_NAME, SERVER(socket), "\"/run/mysqld/mysqld.sock\"", .max = SOCKET_PATH_MAX},
    {"user", SETTING_NAME, SERVER(user), "\"likesync\"", .required = true, .max = 255},
    {"password", SETTING_STRING, SERVER(password), .example = "\"...\""},
    {"database", SETTING_NAME, SERVER(database), "\"forum\"", .required = true, .max = 255},
    {"timeout", SETTING_DURATION, SERVER(timeout_ms), "\"1m\"", .min = SECOND_MS, .max = HOUR_MS},
    {0},
};

static const struct duration_word keep_words[] = {{"never", 0}, {"always", DURATION_MAX_MS}, {0}};

static const struct setting top_settings[] = {
    {"redis", SETTING_GROUP, CONFIG(redis), "{ host = \"127.0.0.1\"; port = 6379; }",
     .required = true, .members = redis_settings},
    {"mysql", SETTING_GROUP, CONFIG(mysql),
     "{ host = \"127.0.0.1\"; user = \"likesync\"; password = \"...\"; database = \"forum\"; }",
     .required = true, .members = mysql_settings},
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
    {"types", .kind = SETTING_CUSTOM},
    {"user_type", SETTING_NAME, CONFIG(model.user_type), "\"user\"", .max = 32},
    {"relations", .kind = SETTING_CUSTOM},
    {"received", .kind = SETTING_CUSTOM},
    {0},
};

static const struct config defaults = {
    .redis = {.host = "127.0.0.1", .port = 6379, .timeout_ms = 5 * SECOND_MS},
    .mysql = {.host = "127.0.0.1", .port = 3306, .timeout_ms = MINUTE_MS},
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
    .model = {.user_type = "user"},
};

static bool name_server(struct source *source, const char *name, struct server_config *server,
                        struct error *error)
{
    const config_setting_t *group = config_lookup(&source->tree, name);
    if (server->socket &&
        (config_setting_get_member(group, "host") || config_setting_get_member(group, "port")))
        return SOURCE_FAIL(source, group, error,
                           "%s has both a socket and a host or port: keep one of the two", name);
    server->address = server->socket
                          ? server->socket
                          : source_format(source, "%s:%" PRId64, server->host, server->port);
    return true;
}

static bool read_config(struct config *config, struct error *error)
{
    struct source *file = config->file;
    config->defaults = source_open_string("the default config", embedded_default_config, error);
    return config->defaults &&
           settings_read(file, config_root_setting(&file->tree), top_settings, config, error) &&
           name_server(file, "redis", &config->redis, error) &&
           name_server(file, "mysql", &config->mysql, error) && relations_read(config, error);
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
