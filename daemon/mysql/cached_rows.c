#include "mysql/cached_rows.h"

#include "mysql/pieces.h"
#include "mysql/sql.h"

#include <string.h>

static const struct row_cache *cache_of(const struct list *rows)
{
    return ((const struct row_key *)rows->items[0])->cache;
}

static bool may_be_huge(const struct column_info *info)
{
    return strstr(info->type, "text") || strstr(info->type, "blob") || column_is(info, "json");
}

static void select_rows(struct text *sql, const struct relation *unused, const struct list *rows)
{
    (void)unused;
    const struct row_cache *cache = cache_of(rows);
    sql_add(sql, "SELECT %n", cache->id.name);
    for (size_t i = 0; i < cache->columns.count; i++) {
        const char *name = ((const struct column *)cache->columns.items[i])->name;
        sql_add(sql, may_be_huge(table_column(&cache->info, name)) ? ", LEFT(%n, %d)" : ", %n",
                name, (int64_t)ROW_BYTES_MAX + 1);
    }
    sql_add(sql, " FROM %n WHERE ", cache->table);
    sql_add_row_match(sql, rows);
}

static struct cell *copy_cells(char **values, const unsigned long *lengths, size_t count,
                               struct arena *arena)
{
    struct cell *cells = arena_new(arena, count * sizeof *cells);
    size_t room = ROW_BYTES_MAX;
    for (size_t i = 0; i < count; i++) {
        cells[i].too_long = lengths[i] > room;
        if (!values[i] || cells[i].too_long)
            continue;
        cells[i].value = (struct span){arena_copy(arena, values[i], lengths[i]), lengths[i]};
        room -= lengths[i];
    }
    return cells;
}

static bool take_rows(struct db *db, const struct pieces *pieces, const struct list *rows,
                      struct error *error)
{
    (void)error;
    const struct row_cache *cache = cache_of(rows);
    for (char **found = db_row(db); found; found = db_row(db)) {
        struct id id;
        if (!id_from_column(&cache->id_rule, found[0], &id))
            continue;
        struct cached_row *row = list_find(rows, &(struct row_key){.id = id.text}, row_key_compare);
        if (row && !row->cells)
            row->cells = copy_cells(found + 1, db_row_lengths(db) + 1, cache->columns.count,
                                    pieces->context);
    }
    return true;
}

bool db_read_cached_rows(struct db *db, const struct list *rows, struct arena *arena,
                         struct error *error)
{
    struct pieces pieces = {NULL, rows, rows->count, arena, select_rows, take_rows};
    return db_run_pieces(db, &pieces, error);
}
