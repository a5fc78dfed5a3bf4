#include "login/login.h"
#include "mysql/sql.h"
#include "tables/indexes.h"

enum { CALL_SIZE = 250 };

bool redis_read_asked(struct redis *redis, int64_t term, const struct row_cache *cache,
                      struct arena *arena, struct list *keys, struct error *error)
{
    redis_begin_fenced(redis, "_asked", term);
    redis_add(redis, cache->name);
    redis_add_number(redis, CALL_SIZE);
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;
    for (size_t i = 0; i < reply_count(reply); i += 2) {
        struct row_key *key = arena_new(arena, sizeof *key);
        *key = (struct row_key){cache, arena_string(arena, reply_string(reply_at(reply, i))),
                                arena_string(arena, reply_string(reply_at(reply, i + 1)))};
        list_append_in(arena, keys, key);
    }
    list_sort(keys, row_key_compare);
    return reply_check(reply, error);
}

void sql_add_row_keys(struct text *sql, const struct list *keys)
{
    for (size_t i = 0; i < keys->count; i++) {
        const struct row_key *key = keys->items[i];
        sql_add(sql, i > 0 ? ",%v" : "(%v", &key->cache->id, key->id);
    }
    sql_add(sql, ")");
}

/* For values that are longer than a prefix index, MySQL 9.6 reads the whole table, unless they come
 * with LIKE. No id has a double quote, so that can be the escape. */
void sql_add_row_match(struct text *sql, const struct list *keys)
{
    const struct row_cache *cache = ((const struct row_key *)keys->items[0])->cache;
    if (!index_has_part_of(&cache->info, cache->id.name)) {
        sql_add(sql, "%n IN ", cache->id.name);
        sql_add_row_keys(sql, keys);
        return;
    }
    struct text pattern = {0};
    for (size_t i = 0; i < keys->count; i++) {
        text_clear(&pattern);
        for (const char *c = ((const struct row_key *)keys->items[i])->id; *c; c++) {
            text_add(&pattern, *c == '%' || *c == '_' ? "\"" : "");
            text_add_span(&pattern, (struct span){c, 1});
        }
        sql_add(sql, i > 0 ? " OR " : "(");
        sql_add(sql, "%n LIKE %s ESCAPE '\"'", cache->id.name, text_string(&pattern));
    }
    sql_add(sql, ")");
    text_free(&pattern);
}

struct list row_records_new(const struct list *keys, size_t size, struct arena *arena)
{
    struct list records = {0};
    for (size_t i = 0; i < keys->count; i++) {
        struct row_key *record = arena_new(arena, size);
        *record = *(const struct row_key *)keys->items[i];
        list_append_in(arena, &records, record);
    }
    return records;
}
