#include "tools/warm.h"

#include "base/log.h"
#include "mysql/read.h"
#include "redis/adoption.h"
#include "redis/leader.h"
#include "tools/tool.h"

#include <inttypes.h>

struct warm {
    struct tool tool;
    int64_t queued;
};

static bool check_room(struct warm *warm, struct error *error)
{
    enum fullness fullness = REDIS_HAS_ROOM;
    return redis_read_fullness(warm->tool.redis, &fullness, error) &&
           (fullness == REDIS_HAS_ROOM ||
            FAIL(error, ERROR_NO, "Redis is nearly full: not every key is loaded"));
}

static bool warm_view(struct warm *warm, const struct view *view, const struct relation *relation,
                      struct error *error)
{
    struct tool *tool = &warm->tool;
    struct bookmark bookmark = {.ended = !view->name};
    bool ok = true;
    while (ok && !bookmark.ended) {
        struct arena arena = {0};
        struct list items = {0};
        progress_show(&tool->progress, "%" PRId64 " keys loaded", warm->queued);
        ok = check_room(warm, error) &&
             db_read_subjects(tool->db, view, relation, &bookmark, &arena, &items, error) &&
             tool_request(tool, view, &items, error);
        warm->queued += (int64_t)items.count;
        arena_free(&arena);
    }
    bookmark_free(&bookmark);
    return ok;
}

static bool warm_members(struct warm *warm, const struct relation *relation, struct error *error)
{
    bool held = false;
    if (!redis_is_held(warm->tool.redis, relation, &held, error))
        return false;
    if (held)
        log_warning("%s is not imported, so the keys that it has stay as they are: run `likesync "
                    "import`, and then this again",
                    relation->name);
    return warm_view(warm, &relation->views[VIEW_FLAG], relation, error) &&
           warm_view(warm, &relation->views[VIEW_BY_TARGET], relation, error) &&
           warm_view(warm, &relation->views[VIEW_BY_USER], relation, error);
}

static bool warm_numbers(struct warm *warm, const struct relation *relation, struct error *error)
{
    return warm_view(warm, &relation->views[VIEW_COUNT], relation, error) &&
           (!relation->targets.author.name ||
            warm_view(warm, &warm->tool.model->received, relation, error));
}

/* A key whose rows are all gone is not visited. To remove it is left to reconcile, which can tell
 * an emptied table from a few undos. */
static void warn_of_leftovers(const struct warm *warm)
{
    const struct list *relations = &warm->tool.model->relations;
    bool owned = false;
    for (size_t i = 0; i < relations->count; i++)
        owned = owned || ((const struct relation *)relations->items[i])->owned;
    if (owned && warm->tool.status.lost_at_ms > 0)
        log_warning("if Redis came back from a snapshot, the application's keys may still have "
                    "pairs that were undone since: run `likesync reconcile --fix`");
}

/* Numbers come last. An application that writes its own keys decides from its members whether to
 * add one, so its numbers drift until those are whole. */
static bool warm_all(void *context, struct error *error)
{
    struct warm *warm = context;
    const struct list *relations = &warm->tool.model->relations;
    for (size_t i = 0; i < relations->count; i++)
        if (!warm_members(warm, relations->items[i], error))
            return false;
    if (!tool_wait_for_fills(&warm->tool, error))
        return false;
    for (size_t i = 0; i < relations->count; i++)
        if (!warm_numbers(warm, relations->items[i], error))
            return false;
    return tool_wait_for_fills(&warm->tool, error);
}

bool warm_run(struct config *config, int64_t *loaded, struct error *error)
{
    struct warm warm = {tool_new(config)};
    bool ok = tool_open(&warm.tool, error) && tool_lead(&warm.tool, warm_all, &warm, error);
    *loaded = warm.queued;
    progress_clear(&warm.tool.progress);
    if (ok)
        warn_of_leftovers(&warm);
    tool_free(&warm.tool);
    return ok;
}
