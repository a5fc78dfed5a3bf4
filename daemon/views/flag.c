/* The flag kind: one key for each active pair, which answers "did this user like this post?".
 * views/flag.lua reads and writes the keys. */
#include "base/fault.h"
#include "mysql/sql.h"
#include "tables/clauses.h"
#include "views/keys.h"

static const struct setting settings[] = {
    VIEW_KEY_SETTING("POST_USERID:{id}-{user}"),
    VIEW_TTL_SETTING("ttl", ttl_ms),
    VIEW_TTL_SETTING("no_ttl", no_ttl_ms),
    {0},
};

static void select_keys(struct text *sql, const struct relation *relation, const struct pair *after,
                        int64_t limit)
{
    const struct pair_table *table = &relation->pairs;
    const char *target = table->target.name;
    const char *user = table->user.name;
    bool by_key = sql_pages_by_key(table, &table->target, &table->user);
    sql_add(sql, "SELECT %n, %n, %n FROM %n WHERE ", target, user,
            by_key ? table->key.name : target, table->name);
    sql_add_active_rows(sql, table);
    sql_add(sql, "%n IS NOT NULL AND %n IS NOT NULL", target, user);
    if (by_key) {
        sql_add(sql, " AND ");
        sql_add_page(sql, &table->key, false, after, limit);
        return;
    }
    if (after)
        sql_add(sql, " AND (%n > %v OR %n = %v AND %n > %v)", target, &table->target, after->id,
                target, &table->target, after->id, user, &table->user, after->user);
    sql_add(sql, " ORDER BY %n, %n LIMIT %d", target, user, limit);
}

static bool fill_keys(const struct fill *fill, const struct view *view, const struct list *keys,
                      struct arena *arena, struct error *error)
{
    struct list pairs = {0};
    for (size_t i = 0; i < keys->count; i++) {
        struct pair *pair = arena_new(arena, sizeof *pair);
        *pair = view_key_pair(keys->items[i], NULL);
        list_append_in(arena, &pairs, pair);
    }
    if (!fill_open_table(fill, view->relation->pairs.name, error) ||
        !db_read_pairs(fill->db, view->relation, &pairs, error))
        return false;
    fault_point("before-fill");
    redis_begin_fill(fill, "_fill_values");
    redis_add(fill->redis, view->name);
    for (size_t i = 0; i < pairs.count; i++) {
        const struct pair *pair = pairs.items[i];
        redis_add(fill->redis, key_id_of(pair->id, pair->user).text);
        redis_add_number(fill->redis, pair->active);
    }
    return redis_call(fill->redis, error);
}

/* The key's name is the whole pair, so its one member has no id. */
static bool scan_members(struct redis *redis, const struct view_key *key, struct cursor *cursor,
                         struct arena *arena, struct member_page *page, struct error *error)
{
    (void)redis, (void)key, (void)error;
    cursor->at = 0;
    list_append_in(arena, &page->members, arena_new(arena, sizeof(struct member)));
    return true;
}

const struct view_kind flag_kind = {
    .name = "flag",
    .settings = settings,
    .default_ttl_ms = DAY_MS,
    .key_has_target = true,
    .key_has_user = true,
    .redis_type = string_key_type,
    .select_keys = select_keys,
    .fill_keys = fill_keys,
    .scan_members = scan_members,
    .is_serialized = string_key_is_serialized,
};
