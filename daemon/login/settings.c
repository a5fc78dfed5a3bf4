/* Reads the settings `rows`, `tickets` and `captchas`, and binds them to their tables. */
#include "login/login.h"
#include "tables/bind.h"

#include <string.h>
#include <strings.h>

#define CACHE(field) offsetof(struct row_cache, field)
#define TICKETS(field) offsetof(struct ticket_table, field)
#define STATUS(field) offsetof(struct status, field)

#define NAME_SETTING(name, offset, example)                                                        \
    {                                                                                              \
        name, SETTING_NAME, offset, "\"" example "\"", .max = SQL_NAME_MAX                         \
    }
#define TTL_SETTING(name, offset, example)                                                         \
    {                                                                                              \
        name, SETTING_DURATION, offset, "\"" example "\"", .min = SECOND_MS,                       \
                                                           .max = DURATION_MAX_MS                  \
    }

#define COLUMNS_EXAMPLE "[\"username\", \"header_url\"]"

enum { COLUMNS_MAX = 64, NO_TTL_MS = 10000 };

static const struct setting row_settings[] = {
    NAME_SETTING("table", CACHE(table), "user"),
    NAME_SETTING("id", CACHE(id.name), "id"),
    {"columns", SETTING_CUSTOM, .example = COLUMNS_EXAMPLE, .required = true},
    TTL_SETTING("ttl", CACHE(ttl_ms), "1h"),
    TTL_SETTING("no_ttl", CACHE(no_ttl_ms), "10s"),
    {0},
};

static const struct setting status_settings[] = {
    NAME_SETTING("column", STATUS(column.name), "status"),
    {"valid", SETTING_VALUE, STATUS(on), .example = "0"},
    {"logged_out", SETTING_VALUE, STATUS(off), .example = "1"},
    {0},
};

static const char *const time_units[] = {"s", "ms", NULL};

static const struct setting ticket_settings[] = {
    NAME_SETTING("table", TICKETS(cache.table), "login_ticket"),
    NAME_SETTING("ticket", TICKETS(cache.id.name), "ticket"),
    NAME_SETTING("user", TICKETS(user.name), "user_id"),
    NAME_SETTING("expiry", TICKETS(expiry.name), "expired"),
    NAME_SETTING("time_zone", TICKETS(expiry.zone), "+08:00"),
    {"time_unit", SETTING_CHOICE, TICKETS(expiry.unit), "\"ms\"", .choices = time_units},
    {"status", SETTING_GROUP, TICKETS(status),
     "{ column = \"status\"; valid = 0; logged_out = 1; }", .members = status_settings},
    TTL_SETTING("ttl", TICKETS(cache.ttl_ms), "1d"),
    TTL_SETTING("no_ttl", TICKETS(cache.no_ttl_ms), "10s"),
    {0},
};

static const struct ticket_table ticket_defaults = {
    .cache = {"ticket", .table = "login_ticket", .id = {"ticket"}, .ttl_ms = DAY_MS,
              .no_ttl_ms = NO_TTL_MS},
    .user = {"user_id"},
    .expiry = {"expired"},
    .status = {{"status"}, "0", "1"},
};

static const struct setting captcha_settings[] = {
    TTL_SETTING("ttl", offsetof(struct model, captcha_ttl_ms), "60s"),
    {0},
};

static bool read_columns(struct source *source, const config_setting_t *list,
                         struct row_cache *cache, struct error *error)
{
    int count = config_setting_is_group(list) ? 0 : config_setting_length(list);
    for (int i = 0; i < count; i++) {
        struct column *column = arena_new(&source->arena, sizeof *column);
        column->name = config_setting_get_string_elem(list, i);
        if (column->name && column->name[0])
            list_append_in(&source->arena, &cache->columns, column);
    }
    return (count > 0 && count <= COLUMNS_MAX && cache->columns.count == (size_t)count) ||
           SOURCE_FAIL(source, list, error,
                       "columns must list 1 to %d names, as in: columns = " COLUMNS_EXAMPLE ";",
                       COLUMNS_MAX);
}

static bool read_rows(struct source *source, const config_setting_t *group, struct model *model,
                      struct error *error)
{
    const char *name = config_setting_name(group);
    if (!setting_is_word(name) || !config_setting_is_group(group))
        return SOURCE_FAIL(source, group, error,
                           "each of rows is a lower-case word with a group, as in: user = { "
                           "columns = " COLUMNS_EXAMPLE "; };");
    struct row_cache *cache = arena_new(&source->arena, sizeof *cache);
    *cache = (struct row_cache){
        .name = source_format(source, "row:%s", name),
        .origin = source_format(source, "%s: rows \"%s\"", source_place(source, group), name),
        .table = name,
        .id = {"id"},
        .ttl_ms = HOUR_MS,
        .no_ttl_ms = NO_TTL_MS,
    };
    list_append_in(&source->arena, &model->row_caches, cache);
    return settings_read(source, group, row_settings, cache, error) &&
           read_columns(source, config_setting_get_member(group, "columns"), cache, error);
}

static bool read_tickets(struct source *source, const config_setting_t *group, struct model *model,
                         struct error *error)
{
    struct ticket_table *table = arena_new(&source->arena, sizeof *table);
    *table = ticket_defaults;
    table->cache.origin = source_format(source, "%s: tickets", source_place(source, group));
    model->tickets = table;
    list_append_in(&source->arena, &model->row_caches, table);
    if (!settings_read(source, group, ticket_settings, table, error))
        return false;
    const char *names[] = {table->cache.id.name, table->user.name, table->expiry.name,
                           table->status.column.name};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        for (size_t j = 0; j < i; j++)
            if (strcasecmp(names[i], names[j]) == 0)
                return SOURCE_FAIL(source, group, error,
                                   "tickets names the column %s twice: change one", names[i]);
    return strcmp(table->status.on, table->status.off) != 0 ||
           SOURCE_FAIL(source, group, error,
                       "status has one value for valid and logged_out: change one");
}

bool login_read(struct source *source, struct model *model, struct error *error)
{
    const config_setting_t *rows = config_lookup(&source->tree, "rows");
    const config_setting_t *tickets = config_lookup(&source->tree, "tickets");
    const config_setting_t *captchas = config_lookup(&source->tree, "captchas");
    for (int i = 0; rows && i < config_setting_length(rows); i++)
        if (!read_rows(source, config_setting_get_elem(rows, (unsigned)i), model, error))
            return false;
    model->captcha_ttl_ms = captchas ? MINUTE_MS : 0;
    return (!tickets || read_tickets(source, tickets, model, error)) &&
           (!captchas || settings_read(source, captchas, captcha_settings, model, error));
}

bool row_cache_bind(struct row_cache *cache, const struct model *model, struct findings *findings)
{
    struct binding binding = {model, &cache->info, findings, cache->info.engine != NULL};
    findings->subject = cache->origin;
    if (binding.fits) {
        cache->id_rule = bind_id(&binding, &cache->id);
        for (size_t i = 0; i < cache->columns.count; i++)
            bind_column(&binding, cache->columns.items[i]);
    } else {
        findings_add(findings, FOUND_MISSING,
                     "there is no table %s: correct the name, create it, or grant SELECT on it",
                     cache->table);
    }
    findings->subject = NULL;
    return binding.fits;
}

/* One ticket that cannot be inserted would block every event behind it. */
static void refuse_required_columns(struct binding *binding, const struct ticket_table *table)
{
    const char *ours[] = {table->cache.id.name, table->user.name, table->expiry.name,
                          table->status.column.name};
    for (size_t i = 0; i < binding->table->columns.count; i++) {
        const struct column_info *info = binding->table->columns.items[i];
        bool given = !info->required;
        for (size_t j = 0; j < COUNT_OF(ours); j++)
            given = given || (ours[j] && strcasecmp(ours[j], info->name) == 0);
        if (!given)
            MISFIT(binding, "column %s.%s has no default, so no ticket can be added: give it one",
                   binding->table->name, info->name);
    }
}

bool ticket_table_bind(struct ticket_table *table, const struct model *model,
                       struct findings *findings)
{
    struct row_cache *cache = &table->cache;
    struct binding binding = {model, &cache->info, findings};
    findings->subject = cache->origin;
    if (bind_table(&binding, true)) {
        cache->id_rule = bind_string_id(&binding, &cache->id);
        cache->id_rule.lower = false; /* Tickets are compared as bytes: see tickets.c. */
        table->user_rule = bind_id(&binding, &table->user);
        bind_time(&binding, &table->expiry);
        bind_status(&binding, &table->status, &table->expiry);
    }
    if (binding.fits)
        refuse_required_columns(&binding, table);
    findings->subject = NULL;
    return binding.fits;
}
