#include "jobs/adoption.h"

#include "base/log.h"
#include "base/stop.h"
#include "mysql/adoption.h"
#include "redis/adoption.h"
#include "redis/keys.h"

/* Each array has an element for each view. */
struct survey {
    struct leader *leader;
    const struct list *views;
    bool *adopted;
    enum adoption *recorded;
    bool *sought; /* It is unknown, and no foreign key has turned up yet. */
};

/* Redis is a second witness, for when a restore has taken the record back. But the application's
 * own keys may then have what MySQL has lost. */
static bool read_records(struct survey *survey, struct error *error)
{
    bool rehold = false;
    if (!redis_read_adoption(survey->leader->redis, survey->adopted, &rehold, error))
        return false;
    for (size_t i = 0; i < survey->views->count; i++) {
        const struct view *view = survey->views->items[i];
        if (view->kind == VIEW_RECEIVED) /* It follows from the others. */
            continue;
        if (!db_read_adoption(survey->leader->db, view, &survey->recorded[i], error))
            return false;
        bool witnessed = survey->adopted[i] && !view->owned;
        survey->sought[i] =
            !witnessed && (survey->recorded[i] == ADOPTION_UNKNOWN || (view->owned && rehold));
        survey->adopted[i] = witnessed || survey->sought[i] || survey->recorded[i] == ADOPTION_DONE;
    }
    return true;
}

static bool is_seeking(const struct survey *survey)
{
    for (size_t i = 0; i < survey->views->count; i++)
        if (survey->sought[i])
            return true;
    return false;
}

static bool look_at_page(struct survey *survey, struct key_scan *scan, struct error *error)
{
    struct key_page page;
    bool ok = redis_scan_keys(survey->leader->redis, scan, &page, error);
    for (size_t i = 0; ok && i < survey->views->count; i++) {
        bool foreign = false;
        if (survey->sought[i] && page.items[i].count > 0)
            ok = redis_find_foreign(survey->leader->redis, survey->views->items[i], &page.items[i],
                                    &foreign, error);
        if (foreign)
            survey->sought[i] = survey->adopted[i] = false;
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

static bool write_records(const struct survey *survey, struct error *error)
{
    for (size_t i = 0; i < survey->views->count; i++) {
        const struct view *view = survey->views->items[i];
        if (view->kind != VIEW_RECEIVED &&
            survey->recorded[i] != (survey->adopted[i] ? ADOPTION_DONE : ADOPTION_HELD) &&
            !db_write_adoption(survey->leader->db, view, survey->adopted[i], error))
            return false;
    }
    return redis_publish_adoption(survey->leader->redis, survey->adopted, error);
}

bool adoption_decide(struct leader *leader, struct error *error)
{
    const struct model *model = &leader->team->config->model;
    size_t count = model->views.count;
    struct arena arena = {0};
    struct survey survey = {
        leader,
        &model->views,
        arena_new(&arena, count * sizeof(bool)),
        arena_new(&arena, count * sizeof(enum adoption)),
        arena_new(&arena, count * sizeof(bool)),
    };
    bool ok = read_records(&survey, error) && seek(&survey, error) && write_records(&survey, error);
    for (size_t i = 0; ok && !leader->team->assists && i < model->relations.count; i++) {
        const struct relation *relation = model->relations.items[i];
        if (relation_is_held(relation, survey.adopted))
            log_warning("%s has keys that MySQL may lack, so they are never expired or repaired: "
                        "run `likesync import`",
                        relation->name);
    }
    arena_free(&arena);
    return ok;
}
