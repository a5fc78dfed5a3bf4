/* Reads the rows that are cached whole. */
#include "login/login.h"
#include "mysql/sql.h"

#include <string.h>

enum { CALL_BYTES = 256 * 1024 };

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

static bool take_rows(struct db *db, const struct chunks *chunks, const struct list *rows,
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
                                    chunks->context);
    }
    return true;
}

bool db_read_cached_rows(struct db *db, const struct list *rows, struct arena *arena,
                         struct error *error)
{
    struct chunks chunks = {NULL, rows, rows->count, arena, select_rows, take_rows};
    return db_run_chunks(db, &chunks, error);
}

static void add_row(struct redis *redis, const struct cached_row *row)
{
    size_t count = row->cells ? row->key.cache->columns.count : 0;
    struct text field = {0};
    redis_add(redis, row->key.id);
    redis_add(redis, row->key.mark);
    redis_add_number(redis, (int64_t)count);
    for (size_t i = 0; i < count; i++) {
        const struct cell *cell = &row->cells[i];
        text_clear(&field);
        text_add(&field, cell->too_long ? "long" : cell->value.bytes ? "=" : "null");
        if (cell->value.bytes)
            text_add_span(&field, cell->value);
        redis_add_span(redis, (struct span){field.bytes, field.length});
    }
    text_free(&field);
}

bool redis_fill_rows(const struct fill *fill, const struct list *rows, struct error *error)
{
    struct redis *redis = fill->redis;
    for (size_t i = 0; i < rows->count;) {
        redis_begin_fill(fill, "_fill_rows");
        redis_add(redis, ((const struct row_key *)rows->items[i])->cache->name);
        while (i < rows->count && redis_command_size(redis) < CALL_BYTES)
            add_row(redis, rows->items[i++]);
        if (!redis_call(redis, error))
            return false;
    }
    return true;
}
