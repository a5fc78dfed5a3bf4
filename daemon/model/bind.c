#include "model/bind.h"

#include "base/clock.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define DATETIME_MAX_MS INT64_C(253402300799999) /* the end of the year 9999 */
#define TIMESTAMP_MAX_MS (INT32_MAX * SECOND_MS)

static bool type_is(const struct column_info *info, const char *type)
{
    return strcmp(info->type, type) == 0;
}

/* Returns 0 unless the column is an integer. */
static uint64_t integer_max(const struct column_info *info)
{
    static const struct {
        const char *type;
        int bits;
    } integers[] = {
        {"tinyint", 8}, {"smallint", 16}, {"mediumint", 24}, {"int", 32}, {"bigint", 64}};
    for (size_t i = 0; i < COUNT_OF(integers); i++)
        if (type_is(info, integers[i].type))
            return UINT64_MAX >> (64 - integers[i].bits + !info->is_unsigned);
    return 0;
}

static bool check_table(const struct table_info *table, bool written, struct error *error)
{
    if (!table->engine)
        return FAIL(error, ERROR_SCHEMA,
                    "there is no table %s: correct the name, grant access to it, or let "
                    "`likesync init` create it",
                    table->name);
    if (written && strcasecmp(table->engine, "InnoDB") != 0)
        return FAIL(error, ERROR_INPUT,
                    "table %s is %s, which has no transactions: run ALTER TABLE `%s` ENGINE=InnoDB",
                    table->name, table->engine, table->name);
    return true;
}

static const struct column_info *bind_column(const struct table_info *table, struct column *column,
                                             struct error *error)
{
    struct text names = {0};
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct column_info *info = table->columns.items[i];
        if (strcasecmp(info->name, column->name) == 0) {
            text_free(&names);
            column->is_text = integer_max(info) == 0;
            return info;
        }
        text_join(&names, ", ", info->name);
    }
    error_set(error, ERROR_INPUT, "table %s has no column \"%s\" (it has: %s)", table->name,
              column->name, text_string(&names));
    text_free(&names);
    return NULL;
}

static bool wrong_type(const struct table_info *table, const struct column_info *info,
                       const char *needed, struct error *error)
{
    return FAIL(error, ERROR_INPUT, "column %s.%s is of type %s, but must be %s", table->name,
                info->name, info->type, needed);
}

static bool bind_id(const struct table_info *table, struct column *column, struct id_rule *rule,
                    struct error *error)
{
    const struct column_info *info = bind_column(table, column, error);
    if (!info)
        return false;
    *rule = (struct id_rule){.max = integer_max(info)};
    if (rule->max)
        return true;
    if (!type_is(info, "varchar") && !type_is(info, "char") && !type_is(info, "varbinary"))
        return wrong_type(table, info, "an integer, CHAR, VARCHAR or VARBINARY", error);
    rule->length = MIN(info->length, LIKESYNC_ID_MAX);
    rule->lower = strstr(info->collation, "_ci") != NULL;
    return true;
}

static bool bind_time(const struct table_info *table, struct pair_table *pairs, struct error *error)
{
    pairs->time_step_ms = 1;
    pairs->time_max_ms = DATETIME_MAX_MS;
    if (!pairs->time.name)
        return true;
    const struct column_info *info = bind_column(table, &pairs->time, error);
    if (!info)
        return false;
    if (type_is(info, "timestamp")) {
        pairs->time_min_ms = SECOND_MS;
        pairs->time_max_ms = TIMESTAMP_MAX_MS;
    } else if (!type_is(info, "datetime")) {
        return wrong_type(table, info, "DATETIME or TIMESTAMP", error);
    }
    for (int digits = info->fraction_digits; digits < 3; digits++)
        pairs->time_step_ms *= 10;
    return true;
}

static bool bind_pairs(struct relation *relation, const struct table_info *table,
                       struct error *error)
{
    struct pair_table *pairs = &relation->pairs;
    if (!check_table(table, true, error) ||
        !bind_id(table, &pairs->target, &relation->id_rule, error) ||
        !bind_id(table, &pairs->user, &relation->user_rule, error) ||
        !bind_time(table, pairs, error))
        return false;
    for (size_t i = 0; i < pairs->constants.count; i++) {
        struct constant *constant = pairs->constants.items[i];
        if (!bind_column(table, &constant->column, error))
            return false;
    }
    return true;
}

static bool bind_counter(struct target_table *targets, const struct table_info *table,
                         struct error *error)
{
    const struct column_info *counter = bind_column(table, &targets->counter, error);
    if (!counter)
        return false;
    if (!integer_max(counter))
        return wrong_type(table, counter, "an integer", error);
    list_release(&targets->stamped);
    for (size_t i = 0; i < table->columns.count; i++) {
        struct column_info *info = table->columns.items[i];
        if (info->stamped)
            list_append(&targets->stamped, info);
    }
    return true;
}

static bool bind_targets(struct relation *relation, const struct table_info *table,
                         struct error *error)
{
    struct target_table *targets = &relation->targets;
    struct id_rule rule;
    if (!check_table(table, targets->counter.name != NULL, error) ||
        !bind_id(table, &targets->id, &rule, error))
        return false;
    /* Where the two tables differ, an id must have one spelling in both. */
    if (rule.max && !relation->id_rule.max)
        relation->id_rule = rule;
    relation->id_rule.lower = relation->id_rule.lower || rule.lower;

    return (!targets->author.name || bind_id(table, &targets->author, &rule, error)) &&
           (!targets->counter.name || bind_counter(targets, table, error));
}

static void add_separator(struct id_rule *rule, char c)
{
    size_t length = strlen(rule->separators);
    if (ispunct((unsigned char)c) && !strchr(rule->separators, c) &&
        length + 1 < sizeof rule->separators)
        rule->separators[length] = c;
}

/* Punctuation that touches an id in some key cannot be part of an id. */
static void find_separators(const struct relation *relation, struct id_rule *rule)
{
    for (size_t kind = 0; kind < RELATION_VIEWS; kind++) {
        const struct view *view = &relation->views[kind];
        if (!view->name)
            continue;
        if (view->prefix[0])
            add_separator(rule, view->prefix[strlen(view->prefix) - 1]);
        add_separator(rule, view->infix[0]);
        add_separator(rule, view->suffix[0]);
    }
}

bool relation_bind(struct relation *relation, const struct table_info *pairs,
                   const struct table_info *targets, struct error *error)
{
    if (!bind_pairs(relation, pairs, error) ||
        (relation->targets.name && !bind_targets(relation, targets, error)))
        return FAIL_WITHIN(error, "%s", relation->origin);
    find_separators(relation, &relation->id_rule);
    find_separators(relation, &relation->user_rule);
    return true;
}
