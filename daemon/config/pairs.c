#include "config/pairs.h"

#include "config/setting.h"

#include <string.h>
#include <strings.h>

#define PAIRS(field) offsetof(struct pair_table, field)
#define STATUS(field) offsetof(struct status, field)

static const char *const time_units[] = {"s", "ms", NULL};

static const struct setting status_settings[] = {
    {"column", SETTING_NAME, STATUS(column.name), "\"status\"", .required = true,
     .max = SQL_NAME_MAX},
    {"on", SETTING_VALUE, STATUS(on), .example = "1"},
    {"off", SETTING_VALUE, STATUS(off), .example = "0"},
    {0},
};

static const struct setting pair_settings[] = {
    {"table", SETTING_NAME, PAIRS(name), "\"post_like\"", .required = true, .max = SQL_NAME_MAX},
    {"target", SETTING_NAME, PAIRS(target.name), "\"post_id\"", .required = true,
     .max = SQL_NAME_MAX},
    {"user", SETTING_NAME, PAIRS(user.name), "\"user_id\"", .required = true, .max = SQL_NAME_MAX},
    {"time", SETTING_NAME, PAIRS(time.name), "\"created_at\"", .max = SQL_NAME_MAX},
    {"time_zone", SETTING_NAME, PAIRS(time.zone), "\"+08:00\"", .max = 64},
    {"time_unit", SETTING_CHOICE, PAIRS(time.unit), "\"ms\"", .choices = time_units},
    {"status", SETTING_GROUP, PAIRS(status), "{ column = \"status\"; on = 1; off = 0; }",
     .members = status_settings},
    {"where", SETTING_GROUP, .example = "{ entity_type = 1; }"},
    {"insert", SETTING_GROUP, .example = "{ source = \"web\"; }"},
    {0},
};

static bool same_column(const char *a, const char *b)
{
    return a && b && strcasecmp(a, b) == 0;
}

static bool read_constants(struct source *source, const config_setting_t *group,
                           struct list *constants, struct error *error)
{
    for (int i = 0; group && i < config_setting_length(group); i++) {
        const config_setting_t *node = config_setting_get_elem(group, (unsigned)i);
        struct constant *constant = arena_new(&source->arena, sizeof *constant);
        constant->column.name = config_setting_name(node);
        constant->column.is_text = config_setting_type(node) == CONFIG_TYPE_STRING;
        constant->value = source_value(source, node);
        if (!constant->value)
            return SOURCE_FAIL(source, node, error, "%s must be a whole number or a string",
                               constant->column.name);
        list_append_in(&source->arena, constants, constant);
    }
    return true;
}

/* Returns a column that has two roles, or NULL. */
static const char *find_repeated(const struct pair_table *pairs)
{
    const char *names[] = {pairs->target.name, pairs->user.name, pairs->time.name,
                           pairs->status.column.name};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        for (size_t j = 0; j < i; j++)
            if (same_column(names[i], names[j]))
                return names[i];
        if (names[i] &&
            (constant_find(&pairs->where, names[i]) || constant_find(&pairs->insert, names[i])))
            return names[i];
    }
    for (size_t i = 0; i < pairs->insert.count; i++) {
        const char *name = ((const struct constant *)pairs->insert.items[i])->column.name;
        if (constant_find(&pairs->where, name))
            return name;
    }
    return NULL;
}

/* With only one of the two given, the other is the opposite of 0 or 1. */
static void complete_status(struct status *status)
{
    if (!status->on)
        status->on = status->off && strcmp(status->off, "1") == 0 ? "0" : "1";
    if (!status->off)
        status->off = strcmp(status->on, "0") == 0 ? "1" : "0";
}

bool pairs_read(struct source *source, const config_setting_t *group, struct pair_table *pairs,
                struct error *error)
{
    if (!settings_read(source, group, pair_settings, pairs, error) ||
        !read_constants(source, config_setting_get_member(group, "where"), &pairs->where, error) ||
        !read_constants(source, config_setting_get_member(group, "insert"), &pairs->insert, error))
        return false;
    complete_status(&pairs->status);
    if (strcmp(pairs->status.on, pairs->status.off) == 0)
        return SOURCE_FAIL(source, group, error, "status has one value for on and off: change one");
    const char *repeated = find_repeated(pairs);
    return !repeated ||
           SOURCE_FAIL(source, group, error, "pairs names the column %s twice: keep one", repeated);
}

/* Whether some column has one value in all of a's rows, and another in all of b's. */
static bool have_other_rows(const struct pair_table *a, const struct pair_table *b)
{
    for (size_t i = 0; i < a->where.count; i++) {
        const struct constant *ours = a->where.items[i];
        const struct constant *theirs = constant_find(&b->where, ours->column.name);
        if (theirs && strcmp(ours->value, theirs->value) != 0)
            return true;
    }
    return strcmp(a->name, b->name) != 0 || !same_column(a->target.name, b->target.name);
}

bool pairs_check_apart(const struct relation *relation, const struct relation *other,
                       struct error *error)
{
    const struct pair_table *a = &relation->pairs;
    const struct pair_table *b = &other->pairs;
    if (have_other_rows(a, b))
        return true;
    if (!a->status.column.name || !b->status.column.name ||
        same_column(a->status.column.name, b->status.column.name))
        return FAIL(error, ERROR_INPUT,
                    "it has the same rows as \"%s %s\": give each a table, a `where` that tells "
                    "them apart, or a status column of its own",
                    other->verb, other->type->name);
    return !same_column(a->time.name, b->time.name) ||
           FAIL(error, ERROR_INPUT,
                "it shares its rows with \"%s %s\", so only one can have its time in %s: remove "
                "time from the other",
                other->verb, other->type->name, a->time.name);
}
