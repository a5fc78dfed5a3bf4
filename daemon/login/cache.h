#ifndef LOGIN_CACHE_H
#define LOGIN_CACHE_H

#include "model/login.h"
#include "redis/connection.h"

/* Adds the keys (struct row_key) that have waited longest for a fill, sorted, and all in `arena`.
 * The snapshot for them must begin after this call. */
MUST_CHECK bool redis_read_asked(struct redis *redis, int64_t term, const struct row_cache *cache,
                                 struct arena *arena, struct list *keys, struct error *error);

/* "(1,2)", over a list of struct row_key. */
void sql_add_row_keys(struct text *sql, const struct list *keys);

/* The condition that finds their rows, as their column's collation sees it. */
void sql_add_row_match(struct text *sql, const struct list *keys);

/* Returns a zeroed record of this size for each key, which starts with that key. */
struct list row_records_new(const struct list *keys, size_t size, struct arena *arena);

#endif
