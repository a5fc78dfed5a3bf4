#include "jobs/row_fills.h"

#include "base/fault.h"
#include "base/metrics.h"
#include "mysql/cached_rows.h"
#include "mysql/tickets.h"
#include "redis/login.h"

/* Returns a zeroed record of this size for each key, which starts with that key. */
static struct list records_new(const struct list *keys, size_t size, struct arena *arena)
{
    struct list records = {0};
    for (size_t i = 0; i < keys->count; i++) {
        struct row_key *record = arena_new(arena, size);
        *record = *(const struct row_key *)keys->items[i];
        list_append_in(arena, &records, record);
    }
    return records;
}

static bool fill_rows(struct filler *filler, const struct list *keys, struct arena *arena,
                      struct error *error)
{
    struct list rows = records_new(keys, sizeof(struct cached_row), arena);
    if (!db_read_cached_rows(filler->db, &rows, arena, error))
        return false;
    fault_point("before-row-fill");
    return redis_fill_rows(filler->redis, &filler->fill, &rows, error);
}

static bool fill_tickets(struct filler *filler, const struct list *keys, struct arena *arena,
                         struct error *error)
{
    struct list tickets = records_new(keys, sizeof(struct ticket), arena);
    if (!db_read_tickets(filler->db, &tickets, arena, error))
        return false;
    fault_point("before-row-fill");
    return redis_fill_tickets(filler->redis, &filler->fill, &tickets, error);
}

bool row_fills_run(struct filler *filler, const struct list *keys, struct error *error)
{
    const struct row_key *first = keys->items[0];
    struct arena arena = {0};
    bool ok =
        (row_cache_tickets(first->cache) ? fill_tickets : fill_rows)(filler, keys, &arena, error);
    arena_free(&arena);
    metric_add(METRIC_REFILLS, ok ? (int64_t)keys->count : 0);
    return ok;
}
