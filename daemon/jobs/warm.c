#include "jobs/warm.h"

#include "base/progress.h"
#include "base/stop.h"
#include "jobs/daemon.h"
#include "mysql/read.h"
#include "mysql/schema.h"
#include "redis/fill.h"
#include "redis/install.h"
#include "redis/leader.h"
#include "redis/status.h"

#include <inttypes.h>

enum { QUEUED_MAX = 5000, POLL_MS = 10 };

struct warm {
    const struct model *model;
    struct redis *redis;
    struct db *db;
    int64_t queued, waiting;
    struct progress progress;
};

static bool check_may_go_on(struct warm *warm, struct error *error)
{
    struct stream_status status;
    bool full = false;
    if (stop_requested())
        return FAIL(error, ERROR_NO, "interrupted: it is safe to run again");
    if (!redis_read_status(warm->redis, &status, error) ||
        !redis_nearly_full(warm->redis, &full, error))
        return false;
    if (status.restored)
        return FAIL(error, ERROR_RESTORED,
                    "MySQL was restored, so the cache is not loaded from it");
    return !full || FAIL(error, ERROR_NO, "Redis is nearly full: the rest loads on demand");
}

/* Queues the subjects, if there is a view, and waits until at most `most` keys are waiting. */
static bool request(struct warm *warm, const struct view *view, const struct list *subjects,
                    int64_t most, struct error *error)
{
    while (check_may_go_on(warm, error)) {
        if (redis_request(warm->redis, view, subjects, &warm->waiting, error)) {
            warm->queued += view ? (int64_t)subjects->count : 0;
            view = NULL;
            progress_show(&warm->progress, "%" PRId64 " keys loaded",
                          MAX(warm->queued - warm->waiting, 0));
            if (warm->waiting <= most)
                return true;
        } else if (error->kind != ERROR_COLD) { /* COLD lasts until a leader is elected. */
            return false;
        }
        stop_wait(POLL_MS, -1);
    }
    return false;
}

static bool warm_view(struct warm *warm, const struct view *view, const struct relation *relation,
                      struct error *error)
{
    struct bookmark bookmark = {0};
    bool ok = true;
    while (ok && !bookmark.ended) {
        struct arena arena = {0};
        struct list subjects = {0};
        ok = db_read_subjects(warm->db, view, relation, &bookmark, &arena, &subjects, error) &&
             request(warm, view, &subjects, QUEUED_MAX, error);
        list_release(&subjects);
        arena_free(&arena);
    }
    bookmark_free(&bookmark);
    return ok;
}

static bool warm_all(void *context, struct error *error)
{
    struct warm *warm = context;
    for (size_t i = 0; i < warm->model->relations.count; i++) {
        const struct relation *relation = warm->model->relations.items[i];
        for (size_t kind = 0; kind < RELATION_VIEWS; kind++)
            if (relation->views[kind].name &&
                !warm_view(warm, &relation->views[kind], relation, error))
                return false;
        if (relation->targets.author.name &&
            !warm_view(warm, &warm->model->received, relation, error))
            return false;
    }
    return request(warm, NULL, NULL, 0, error);
}

bool warm_run(struct config *config, int64_t *loaded, struct error *error)
{
    struct warm warm = {&config->model, redis_new(config), db_new(config, DB_READER)};
    bool ok = db_require_own_tables(warm.db, error) && db_bind(warm.db, config, error) &&
              redis_install_library(warm.redis, error) &&
              daemon_run_beside(config, warm_all, &warm, error);
    progress_clear(&warm.progress);
    *loaded = warm.queued;
    redis_free(warm.redis);
    db_free(warm.db);
    return ok;
}
