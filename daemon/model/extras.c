#include "model/extras.h"

#include <string.h>
#include <strings.h>

enum { SHORT_KEY_LENGTH = 19, HEX_KEY_LENGTH = 32, UUID_LENGTH = 36 };

static bool is_named(const char *name, const struct column_info *info)
{
    return name && strcasecmp(name, info->name) == 0;
}

static bool is_configured(const struct pair_table *pairs, const struct column_info *info)
{
    return is_named(pairs->target.name, info) || is_named(pairs->user.name, info) ||
           is_named(pairs->time.name, info) || is_named(pairs->status.column.name, info) ||
           constant_find(&pairs->where, info->name) || constant_find(&pairs->insert, info->name);
}

/* A like must not make a bookmark that shares its row, whatever that column's default is. */
static bool fit_other_status(const struct pair_table *pairs, const struct model *model,
                             const struct column_info *info, struct extra *extra)
{
    for (size_t i = 0; i < model->relations.count; i++) {
        const struct pair_table *other = &((struct relation *)model->relations.items[i])->pairs;
        if (strcmp(other->name, pairs->name) != 0 || !is_named(other->status.column.name, info))
            continue;
        extra->kind = column_is_time(info) ? EXTRA_TIME : EXTRA_VALUE;
        extra->value = other->status.off;
        return info->required || column_is_time(info) ||
               strcmp(info->fallback ? info->fallback : "0", other->status.on) == 0;
    }
    return false;
}

static bool fit_required(const struct pair_table *pairs, const struct column_info *info,
                         struct extra *extra)
{
    if (column_is_time(info)) {
        extra->kind = EXTRA_TIME;
        return true;
    }
    extra->kind = info->length >= UUID_LENGTH      ? EXTRA_UUID_KEY
                  : info->length >= HEX_KEY_LENGTH ? EXTRA_HEX_KEY
                                                   : EXTRA_SHORT_KEY;
    return info == table_key(&pairs->info) &&
           (column_is(info, "bigint") || (info->collation[0] && info->length >= SHORT_KEY_LENGTH));
}

void extras_find(struct pair_table *pairs, const struct model *model, struct arena *arena,
                 struct findings *findings)
{
    pairs->extras = (struct list){0};
    for (size_t i = 0; i < pairs->info.columns.count; i++) {
        const struct column_info *info = pairs->info.columns.items[i];
        if (is_configured(pairs, info))
            continue;
        struct extra *extra = arena_new(arena, sizeof *extra);
        *extra = (struct extra){.column = column_of(info), .time = {info->name}};
        if (fit_other_status(pairs, model, info, extra) ||
            (info->required && fit_required(pairs, info, extra))) {
            struct error unused;
            extra->time.zone = column_is(info, "datetime") ? pairs->time.zone : NULL;
            IGNORE_FAILURE(time_column_fit(&extra->time, info, &unused));
            list_append_in(arena, &pairs->extras, extra);
        } else if (info->required) {
            findings_add(findings, FOUND_PROBLEM,
                         "column %s.%s has no default, so no row can be added: give it a value in "
                         "pairs, as in: insert = { %s = %s; };",
                         pairs->name, info->name, info->name, extra->column.is_text ? "\"\"" : "0");
        }
    }
}
