#include "jobs/adoption.h"

#include "base/log.h"
#include "base/stop.h"
#include "mysql/adoption.h"
#include "redis/adoption.h"
#include "redis/keys.h"

enum verdict { VERDICT_ADOPT, VERDICT_HOLD, VERDICT_SEEK /* Hold it if a foreign key turns up. */ };

/* Each array has an element for each view. */
struct survey {
    struct leader *leader;
    const struct list *views;
    struct witness witness;
    enum adoption *recorded;
    enum verdict *verdicts;
};

/* Redis's word is enough, since a restore may have taken MySQL's record back. */
static enum verdict judge_cached(enum adoption recorded, const struct witness *witness, size_t view)
{
    if (witness->adopted[view] || recorded == ADOPTION_IMPORTED)
        return VERDICT_ADOPT;
    if (recorded == ADOPTION_HELD)
        return VERDICT_HOLD;
    return recorded == ADOPTION_EMPTY && witness->same_stream ? VERDICT_ADOPT : VERDICT_SEEK;
}

/* An application may write a key with no event at any time until its XADD is deployed everywhere.
 * Only an import says that it is, so finding no key is not enough. */
static enum verdict judge_owned(enum adoption recorded, const struct witness *witness, size_t view)
{
    if (recorded == ADOPTION_UNKNOWN || recorded == ADOPTION_HELD)
        return VERDICT_HOLD;
    bool known = recorded == ADOPTION_IMPORTED || witness->adopted[view];
    return known && !witness->rehold ? VERDICT_ADOPT : VERDICT_SEEK;
}

static bool judge_views(struct survey *survey, struct error *error)
{
    if (!redis_read_adoption(survey->leader->redis, &survey->witness, error))
        return false;
    for (size_t i = 0; i < survey->views->count; i++) {
        const struct view *view = survey->views->items[i];
        if (view->kind == VIEW_RECEIVED) /* It follows from the others. */
            continue;
        if (!db_read_adoption(survey->leader->db, view, &survey->recorded[i], error))
            return false;
        survey->verdicts[i] =
            (view->owned ? judge_owned : judge_cached)(survey->recorded[i], &survey->witness, i);
    }
    return true;
}

static bool is_seeking(const struct survey *survey)
{
    for (size_t i = 0; i < survey->views->count; i++)
        if (survey->verdicts[i] == VERDICT_SEEK)
            return true;
    return false;
}

static bool look_at_page(struct survey *survey, struct key_scan *scan, struct error *error)
{
    struct key_page page;
    bool ok = redis_scan_keys(survey->leader->redis, scan, &page, error);
    for (size_t i = 0; ok && i < survey->views->count; i++) {
        bool foreign = false;
        if (survey->verdicts[i] == VERDICT_SEEK && page.items[i].count > 0)
            ok = redis_find_foreign(survey->leader->redis, survey->views->items[i], &page.items[i],
                                    &foreign, error);
        if (foreign)
            survey->verdicts[i] = VERDICT_HOLD;
    }
    key_page_close(&page);
    return ok && (!stop_requested() || FAIL(error, ERROR_NO, "interrupted"));
}

static bool seek(struct survey *survey, struct error *error)
{
    for (struct key_scan scan = {0}; is_seeking(survey);) {
        if (!look_at_page(survey, &scan, error))
            return false;
        if (scan.cursor.at == 0)
            break;
    }
    return true;
}

static bool write_records(const struct survey *survey, bool *adopted, struct error *error)
{
    for (size_t i = 0; i < survey->views->count; i++) {
        const struct view *view = survey->views->items[i];
        adopted[i] = survey->verdicts[i] != VERDICT_HOLD;
        enum adoption record = adoption_after(survey->recorded[i], adopted[i]);
        if (view->kind != VIEW_RECEIVED && record != survey->recorded[i] &&
            !db_write_adoption(survey->leader->db, view, record, error))
            return false;
    }
    return redis_publish_adoption(survey->leader->redis, adopted, error);
}

bool adoption_decide(struct leader *leader, struct error *error)
{
    const struct model *model = &leader->team->config->model;
    size_t count = model->views.count;
    struct arena arena = {0};
    struct survey survey = {
        leader,
        &model->views,
        {arena_new(&arena, count * sizeof(bool))},
        arena_new(&arena, count * sizeof(enum adoption)),
        arena_new(&arena, count * sizeof(enum verdict)),
    };
    bool *adopted = arena_new(&arena, count * sizeof(bool));
    bool ok = judge_views(&survey, error) && seek(&survey, error) &&
              write_records(&survey, adopted, error);
    for (size_t i = 0; ok && !leader->team->assists && i < model->relations.count; i++) {
        const struct relation *relation = model->relations.items[i];
        if (relation_is_held(relation, adopted))
            log_warning("%s may have keys that MySQL lacks, so none is expired or repaired: "
                        "run `likesync import`",
                        relation->name);
    }
    arena_free(&arena);
    return ok;
}
