#include "model/table.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

const struct column_info *table_column(const struct table_info *table, const char *name)
{
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct column_info *column = table->columns.items[i];
        if (strcasecmp(column->name, name) == 0)
            return column;
    }
    return NULL;
}

const struct column_info *table_key(const struct table_info *table)
{
    for (size_t i = 0; i < table->indexes.count; i++) {
        const struct index_info *index = table->indexes.items[i];
        if (strcmp(index->name, "PRIMARY") == 0 && index->columns.count == 1)
            return table_column(table, index->columns.items[0]);
    }
    return NULL;
}

bool column_is(const struct column_info *column, const char *type)
{
    return strcmp(column->type, type) == 0;
}

bool column_is_time(const struct column_info *column)
{
    return column_is(column, "datetime") || column_is(column, "timestamp");
}

uint64_t column_integer_max(const struct column_info *column)
{
    static const struct {
        const char *type;
        int bits;
    } integers[] = {
        {"tinyint", 8}, {"smallint", 16}, {"mediumint", 24}, {"int", 32}, {"bigint", 64}};
    for (size_t i = 0; i < COUNT_OF(integers); i++)
        if (column_is(column, integers[i].type))
            return UINT64_MAX >> (64 - integers[i].bits + !column->is_unsigned);
    return 0;
}

static bool takes_number(const char *value, uint64_t max, bool is_signed)
{
    bool negative = is_signed && value[0] == '-';
    value += negative;
    while (value[0] == '0' && value[1])
        value++;
    uint64_t unused = 0;
    return span_to_number(span_of(value), max + negative, &unused);
}

/* Its type lists the members in quotes, and doubles a quote or a backslash within one. */
static bool enum_has(const struct column_info *column, const char *value)
{
    bool any_case = strstr(column->collation, "_ci") != NULL;
    bool found = false;
    struct text member = {0};
    for (const char *at = strchr(column->full_type, '\''); at && !found; at = strchr(at, '\'')) {
        text_clear(&member);
        for (at++; *at && (*at != '\'' || at[1] == '\''); at++) {
            at += (*at == '\'' || *at == '\\') && at[1] == *at;
            text_add_span(&member, (struct span){at, 1});
        }
        at += *at != '\0';
        found = (any_case ? strcasecmp : strcmp)(text_string(&member), value) == 0;
    }
    text_free(&member);
    return found;
}

static uint64_t count_characters(const char *utf8)
{
    uint64_t count = 0;
    for (; *utf8; utf8++)
        count += (*utf8 & 0xC0) != 0x80;
    return count;
}

bool column_takes(const struct column_info *column, const char *value)
{
    if (column_integer_max(column))
        return takes_number(value, column_integer_max(column), !column->is_unsigned);
    if (column_is(column, "bit")) {
        long bits = strtol(column->full_type + strlen("bit("), NULL, 10);
        return takes_number(value, UINT64_MAX >> (64 - bits), false);
    }
    if (column_is(column, "enum"))
        return enum_has(column, value);
    if (column_is(column, "char") || column_is(column, "varchar"))
        return count_characters(value) <= column->length;
    return !strstr(column->type, "binary") || strlen(value) <= column->length;
}
