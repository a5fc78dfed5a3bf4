#include "model/bind.h"

#include "model/extras.h"
#include "model/indexes.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* One table of the relation. */
struct binding {
    const struct table_info *table;
    struct findings *findings;
    bool fits;
};

#define MISFIT(binding, ...)                                                                       \
    ((binding)->fits = false, findings_add((binding)->findings, FOUND_FATAL, __VA_ARGS__))

/* Returns whether it exists. */
static bool find_table(struct binding *binding, bool written)
{
    const struct table_info *table = binding->table;
    binding->fits = table->engine != NULL;
    if (!table->engine)
        findings_add(binding->findings, FOUND_MISSING,
                     "there is no table %s: correct the name, grant access to it, or let "
                     "`likesync init` create it",
                     table->name);
    else if (written && strcasecmp(table->engine, "InnoDB") != 0)
        MISFIT(binding,
               "table %s is %s, which has no transactions: run ALTER TABLE `%s` ENGINE=InnoDB",
               table->name, table->engine, table->name);
    return table->engine != NULL;
}

static const struct column_info *find_column(struct binding *binding, const char *name)
{
    const struct table_info *table = binding->table;
    const struct column_info *info = table_column(table, name);
    if (info)
        return info;
    struct text names = {0};
    for (size_t i = 0; i < table->columns.count; i++)
        text_join(&names, ", ", ((const struct column_info *)table->columns.items[i])->name);
    MISFIT(binding, "table %s has no column \"%s\" (it has: %s)", table->name, name,
           text_string(&names));
    text_free(&names);
    return NULL;
}

/* Returns NULL if the column is not configured, or not there. */
static const struct column_info *bind_column(struct binding *binding, struct column *column)
{
    const struct column_info *info = column->name ? find_column(binding, column->name) : NULL;
    if (info)
        column->is_text = column_of(info).is_text;
    return info;
}

static void wrong_type(struct binding *binding, const struct column_info *info, const char *needed)
{
    MISFIT(binding, "column %s.%s is of type %s, but must be %s", binding->table->name, info->name,
           info->type, needed);
}

static struct id_rule bind_id(struct binding *binding, struct column *column)
{
    const struct column_info *info = bind_column(binding, column);
    if (!info || column_integer_max(info))
        return (struct id_rule){.max = info ? column_integer_max(info) : 0};
    if (!column_is(info, "varchar") && !column_is(info, "char") && !column_is(info, "varbinary"))
        wrong_type(binding, info, "an integer, CHAR, VARCHAR or VARBINARY");
    return (struct id_rule){.length = MIN(info->length, LIKESYNC_ID_MAX),
                            .lower = strstr(info->collation, "_ci") != NULL};
}

static void bind_time(struct binding *binding, struct time_column *time)
{
    const struct column_info *info = time->name ? find_column(binding, time->name) : NULL;
    struct error problem;
    if (!time_column_fit(time, info, &problem))
        MISFIT(binding, "column %s.%s %s", binding->table->name, time->name, problem.text);
}

static void bind_value(struct binding *binding, struct column *column, const char *value)
{
    const struct column_info *info = bind_column(binding, column);
    if (!info)
        return;
    if (!column->is_text && (!value[0] || value[strspn(value, "-0123456789")]))
        MISFIT(binding, "column %s.%s holds numbers, so it cannot be \"%s\"", binding->table->name,
               column->name, value);
    else if (!column_takes(info, value))
        MISFIT(binding,
               "column %s.%s is %s, so it cannot be \"%s\": correct the value, or change "
               "the column",
               binding->table->name, column->name, info->full_type, value);
}

static void bind_constants(struct binding *binding, const struct list *constants)
{
    for (size_t i = 0; i < constants->count; i++) {
        struct constant *constant = constants->items[i];
        bind_value(binding, &constant->column, constant->value);
    }
}

static void bind_status(struct binding *binding, struct status *status)
{
    const struct column_info *info = bind_column(binding, &status->column);
    if (!info)
        return;
    status->is_time = column_is_time(info);
    if (status->is_time && info->not_null)
        MISFIT(binding,
               "column %s.%s is NOT NULL, but a time as status is NULL while the row counts: let "
               "it take NULL, or name another column",
               binding->table->name, info->name);
    bind_value(binding, &status->column, status->on);
    bind_value(binding, &status->column, status->off);
}

static void bind_pairs(struct binding *binding, struct relation *relation)
{
    struct pair_table *pairs = &relation->pairs;
    relation->id_rule = bind_id(binding, &pairs->target);
    relation->user_rule = bind_id(binding, &pairs->user);
    bind_time(binding, &pairs->time);
    bind_status(binding, &pairs->status);
    bind_constants(binding, &pairs->where);
    bind_constants(binding, &pairs->insert);

    const struct column_info *key = table_key(&pairs->info);
    bool can_page = key && (column_integer_max(key) || key->collation[0]);
    pairs->key = can_page ? column_of(key) : (struct column){0};
    pairs->unique = index_keeps_pairs_unique(pairs);
}

static void bind_targets(struct binding *binding, struct relation *relation)
{
    struct target_table *targets = &relation->targets;
    struct id_rule rule = bind_id(binding, &targets->id);
    /* Where the two tables differ, an id must have one spelling in both. */
    if (rule.max && !relation->id_rule.max)
        relation->id_rule = rule;
    relation->id_rule.lower = relation->id_rule.lower || rule.lower;
    bind_id(binding, &targets->author);

    const struct column_info *counter = bind_column(binding, &targets->counter);
    if (counter && !column_integer_max(counter))
        wrong_type(binding, counter, "an integer");
    targets->counter_max = counter ? (int64_t)MIN(column_integer_max(counter), INT64_MAX) : 0;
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

bool relation_bind(struct relation *relation, const struct model *model, struct arena *arena,
                   struct findings *findings)
{
    struct binding pairs = {&relation->pairs.info, findings};
    struct binding targets = {&relation->targets.info, findings, true};
    findings->subject = relation->origin;
    if (find_table(&pairs, true))
        bind_pairs(&pairs, relation);
    if (relation->targets.name && find_table(&targets, relation->targets.counter.name != NULL))
        bind_targets(&targets, relation);
    if (pairs.fits)
        extras_find(&relation->pairs, model, arena, findings);
    find_separators(relation, &relation->id_rule);
    find_separators(relation, &relation->user_rule);
    findings->subject = NULL;
    return pairs.fits && targets.fits;
}

bool row_cache_bind(struct row_cache *cache, struct findings *findings)
{
    struct binding binding = {&cache->info, findings, cache->info.engine != NULL};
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

/* One ticket that cannot be inserted would hold up every event behind it. */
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

bool ticket_table_bind(struct ticket_table *table, struct findings *findings)
{
    struct row_cache *cache = &table->cache;
    struct binding binding = {&cache->info, findings};
    findings->subject = cache->origin;
    if (find_table(&binding, true)) {
        cache->id_rule = bind_id(&binding, &cache->id);
        cache->id_rule.lower = false; /* See mysql/tickets.h. */
        if (cache->id_rule.max)
            wrong_type(&binding, table_column(&cache->info, cache->id.name),
                       "CHAR, VARCHAR or VARBINARY");
        table->user_rule = bind_id(&binding, &table->user);
        bind_time(&binding, &table->expiry);
        bind_status(&binding, &table->status);
    }
    if (binding.fits)
        refuse_required_columns(&binding, table);
    findings->subject = NULL;
    return binding.fits;
}
