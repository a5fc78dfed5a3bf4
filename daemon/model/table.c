#include "model/table.h"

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
