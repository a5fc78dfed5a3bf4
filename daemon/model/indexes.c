#include "model/indexes.h"

#include <string.h>
#include <strings.h>

static bool is_pair_column(const struct pair_table *pairs, const char *name)
{
    return strcasecmp(name, pairs->target.name) == 0 || strcasecmp(name, pairs->user.name) == 0;
}

bool index_keeps_pairs_unique(const struct pair_table *pairs)
{
    for (size_t i = 0; i < pairs->info.indexes.count; i++) {
        const struct index_info *index = pairs->info.indexes.items[i];
        bool within = index->unique;
        for (size_t j = 0; within && j < index->columns.count; j++)
            within = is_pair_column(pairs, index->columns.items[j]) ||
                     constant_find(&pairs->where, index->columns.items[j]);
        if (within)
            return true;
    }
    return false;
}

/* The index's column at `place`, not counting those that have one value in all our rows. */
static const char *varying_column(const struct index_info *index, const struct list *constants,
                                  size_t place)
{
    for (size_t i = 0; index->usable && i < index->columns.count; i++)
        if (!constant_find(constants, index->columns.items[i]) && place-- == 0)
            return index->columns.items[i];
    return "";
}

static bool has_index(const struct table_info *table, const struct list *constants,
                      const char *first, const char *second)
{
    for (size_t i = 0; i < table->indexes.count; i++) {
        const struct index_info *index = table->indexes.items[i];
        if (strcasecmp(varying_column(index, constants, 0), first) == 0 &&
            (!second || strcasecmp(varying_column(index, constants, 1), second) == 0))
            return true;
    }
    return false;
}

bool index_finds_rows(const struct pair_table *pairs, const char *first, const char *second)
{
    return has_index(&pairs->info, &pairs->where, first, second);
}

bool index_starts_with(const struct table_info *table, const char *column)
{
    return has_index(table, &(struct list){0}, column, NULL);
}
