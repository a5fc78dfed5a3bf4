#include "tools/letters.h"

#include "mysql/dead_letters.h"
#include "mysql/schema.h"
#include "redis/install.h"

struct listing {
    struct arena *arena;
    struct list letters;
};

static void take_letter(const struct stored_letter *stored, void *context)
{
    struct listing *listing = context;
    struct letter *letter = arena_new(listing->arena, sizeof *letter);
    *letter = (struct letter){stored->id, epoch_of(stored->epoch)};
    if (!entry_id_parse(stored->entry, &letter->entry))
        letter->entry = (struct entry_id){0};
    list_append_in(listing->arena, &listing->letters, letter);
}

static int compare_ids(const void *a, const void *b)
{
    const struct letter *left = *(void *const *)a;
    const struct letter *right = *(void *const *)b;
    return (left->id > right->id) - (left->id < right->id);
}

bool letters_pick(struct db *db, const struct list *ids, struct arena *arena, struct list *letters,
                  struct error *error)
{
    struct listing all = {arena};
    if (!db_list_dead_letters(db, take_letter, &all, error))
        return false;
    *letters = ids->count == 0 ? all.letters : (struct list){0};
    for (size_t i = 0; i < ids->count; i++) {
        uint64_t id = 0;
        struct letter *letter = NULL;
        if (span_to_number(span_of(ids->items[i]), INT64_MAX, &id))
            letter = list_find(&all.letters, &(struct letter){(int64_t)id}, compare_ids);
        if (!letter)
            return FAIL(error, ERROR_INPUT,
                        "no dead letter has the id %.40s, so nothing was changed: the ids are in "
                        "the first column of `likesync dead list`",
                        (const char *)ids->items[i]);
        list_append_in(arena, letters, letter);
    }
    list_sort_unique(letters, compare_ids);
    return true;
}

bool letters_close(struct tool *tool, const struct list *letters, struct error *error)
{
    return redis_read_status(tool->redis, &tool->status, error) &&
           db_close_dead_letters(tool->db, letters, error) &&
           db_purge_closed_letters(tool->db, tool->status.first, error);
}

bool letters_drop(struct config *config, const struct list *ids, int64_t *dropped,
                  struct error *error)
{
    struct tool tool = tool_new(config);
    struct arena arena = {0};
    struct list letters = {0};
    struct dead_count count = {0};
    bool ok = redis_check_database(tool.redis, error) && db_require_own_tables(tool.db, error) &&
              letters_pick(tool.db, ids, &arena, &letters, error) &&
              letters_close(&tool, &letters, error) &&
              (ids->count > 0 || (db_count_dead_letters(tool.db, &count, error) &&
                                  db_drop_unlisted_letters(tool.db, count.unlisted, error)));
    *dropped = (int64_t)letters.count + count.unlisted;
    arena_free(&arena);
    tool_free(&tool);
    return ok;
}
