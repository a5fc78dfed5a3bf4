/* Loads the cache from MySQL. It only queues the keys: the leader fills them, as it does all
 * others, so live traffic is safe. */
#include "leader/adoption.h"
#include "repair/repair.h"
#include "service/admin_session.h"
#include "stream/stream.h"
#include "views/view.h"

#include <inttypes.h>

struct warm {
    struct admin_session session;
    int64_t queued;
};

static bool check_room(struct warm *warm, struct error *error)
{
    enum fullness fullness = REDIS_HAS_ROOM;
    return redis_read_fullness(warm->session.redis, &fullness, error) &&
           (fullness == REDIS_HAS_ROOM ||
            FAIL(error, ERROR_NO, "Redis is nearly full: not every key is loaded"));
}

static bool warm_view(struct warm *warm, const struct view *view, const struct relation *relation,
                      struct error *error)
{
    struct admin_session *session = &warm->session;
    struct page_cursor page_cursor = {.ended = !view->name};
    bool ok = true;
    while (ok && !page_cursor.ended) {
        struct arena arena = {0};
        struct list items = {0};
        progress_show(&session->progress, "%" PRId64 " keys loaded", warm->queued);
        ok = check_room(warm, error) &&
             db_read_view_keys(session->db, view, relation, &page_cursor, &arena, &items, error) &&
             admin_session_request(session, view, &items, error);
        warm->queued += (int64_t)items.count;
        arena_free(&arena);
    }
    page_cursor_free(&page_cursor);
    return ok;
}

/* Takes the relation's views whose keys have members, or else those whose keys are numbers. */
static bool warm_views(struct warm *warm, const struct relation *relation, bool with_members,
                       struct error *error)
{
    for (size_t role = 0; role < RELATION_VIEWS; role++) {
        const struct view *view = &relation->views[role];
        if ((view->kind->scan_members != NULL) == with_members &&
            !warm_view(warm, view, relation, error))
            return false;
    }
    return true;
}

static bool warm_members(struct warm *warm, const struct relation *relation, struct error *error)
{
    bool held = false;
    if (!redis_awaits_import(warm->session.redis, relation, &held, error))
        return false;
    if (held)
        log_warning("%s is not imported, so the keys that it has stay as they are: run `likesync "
                    "import`, and then this again",
                    relation->name);
    return warm_views(warm, relation, true, error);
}

static bool warm_numbers(struct warm *warm, const struct relation *relation, struct error *error)
{
    return warm_views(warm, relation, false, error) &&
           (!relation->targets.author.name ||
            warm_view(warm, &warm->session.model->received, relation, error));
}

/* A key whose rows are all gone is not visited. To remove it is left to reconcile, which can tell
 * an emptied table from a few undos. */
static void warn_of_leftovers(const struct warm *warm)
{
    if (model_has_app_managed_keys(warm->session.model) && warm->session.status.lost_at_ms > 0)
        log_warning("if Redis came back from a snapshot, the application's keys may still have "
                    "pairs that were undone since: run `likesync reconcile --fix`");
}

/* Numbers come last. An application that writes its own keys decides from its members whether to
 * add one, so its numbers drift until those are whole. */
static bool warm_all(void *context, struct error *error)
{
    struct warm *warm = context;
    const struct list *relations = &warm->session.model->relations;
    for (size_t i = 0; i < relations->count; i++)
        if (!warm_members(warm, relations->items[i], error))
            return false;
    if (!admin_session_wait_for_fills(&warm->session, error))
        return false;
    for (size_t i = 0; i < relations->count; i++)
        if (!warm_numbers(warm, relations->items[i], error))
            return false;
    return admin_session_wait_for_fills(&warm->session, error);
}

bool warm_run(struct config *config, int64_t *loaded, struct error *error)
{
    struct warm warm = {admin_session_new(config)};
    bool ok = admin_session_open(&warm.session, error) &&
              admin_session_run(&warm.session, warm_all, &warm, error);
    *loaded = warm.queued;
    progress_clear(&warm.session.progress);
    if (ok)
        warn_of_leftovers(&warm);
    admin_session_free(&warm.session);
    return ok;
}
