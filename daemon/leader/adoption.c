#include "leader/adoption.h"

#include "base/log.h"
#include "base/thread.h"
#include "mysql/sql.h"
#include "views/keys.h"

#include <stdlib.h>

enum adoption adoption_after(enum adoption recorded, bool adopted)
{
    if (!adopted)
        return ADOPTION_AWAITING_IMPORT;
    return recorded == ADOPTION_IMPORTED ? ADOPTION_IMPORTED : ADOPTION_EMPTY;
}

bool db_read_adoption(struct db *db, const struct view *view, enum adoption *adoption,
                      struct error *error)
{
    sql_add(db_statement(db),
            "SELECT adoption + 0 FROM likesync_view WHERE stream = %s AND pattern = %s",
            db->config->stream, view->pattern);
    if (!db_run(db, error))
        return false;
    char **row = db_row(db);
    *adoption = row ? (enum adoption)db_number(row[0]) : ADOPTION_UNKNOWN;
    return true;
}

bool db_write_adoption(struct db *db, const struct view *view, enum adoption adoption,
                       struct error *error)
{
    sql_add(db_statement(db),
            "INSERT INTO likesync_view SET stream = %s, pattern = %s, adoption = %d "
            "ON DUPLICATE KEY UPDATE adoption = %d",
            db->config->stream, view->pattern, (int64_t)adoption, (int64_t)adoption);
    return db_run(db, error);
}

/* Of all the views, or of those that are chosen. */
static void add_patterns(struct redis *redis, const bool *chosen)
{
    const struct list *views = &redis_config(redis)->model.views;
    for (size_t i = 0; i < views->count; i++)
        if (!chosen || chosen[i])
            redis_add(redis, ((const struct view *)views->items[i])->pattern);
}

bool redis_read_adoption(struct redis *redis, struct adoption_state *adoption_state,
                         struct error *error)
{
    redis_begin_function(redis, "_read_adoption");
    add_patterns(redis, NULL);
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;

    adoption_state->needs_import = reply_bool(reply_at(reply, 0));
    adoption_state->same_stream = reply_bool(reply_at(reply, 1));
    for (size_t i = 0; i < redis_config(redis)->model.views.count; i++)
        adoption_state->adopted[i] = reply_bool(reply_at(reply, i + 2));
    return reply_check(reply, error);
}

bool redis_awaits_import(struct redis *redis, const struct relation *relation, bool *held,
                         struct error *error)
{
    struct adoption_state adoption_state = {
        memory_new(redis_config(redis)->model.views.count * sizeof(bool))};
    bool ok = redis_read_adoption(redis, &adoption_state, error);
    *held = relation_awaits_import(relation, adoption_state.adopted);
    free(adoption_state.adopted);
    return ok;
}

bool redis_publish_adoption(struct redis *redis, const bool *adopted, struct error *error)
{
    redis_begin_function(redis, "_publish_adoption");
    add_patterns(redis, adopted);
    return redis_call(redis, error);
}

bool redis_find_preexisting(struct redis *redis, const struct view *view, const struct list *items,
                            bool *preexisting, struct error *error)
{
    redis_begin_function(redis, "_find_foreign");
    redis_add(redis, view->name);
    redis_add_key_ids(redis, items);
    return redis_call_for_bool(redis, preexisting, error);
}

enum decision {
    DECISION_ADOPT,
    DECISION_AWAIT_IMPORT,
    DECISION_SEARCH /* Hold it if a foreign key turns up. */
};

/* Each array has an element for each view. */
struct survey {
    struct leader *leader;
    const struct list *views;
    struct adoption_state adoption_state;
    enum adoption *recorded;
    enum decision *decisions;
};

/* Redis's word is enough, since a restore may have taken MySQL's record back. */
static enum decision judge_cached(enum adoption recorded,
                                  const struct adoption_state *adoption_state, size_t view)
{
    if (adoption_state->adopted[view] || recorded == ADOPTION_IMPORTED)
        return DECISION_ADOPT;
    if (recorded == ADOPTION_AWAITING_IMPORT)
        return DECISION_AWAIT_IMPORT;
    return recorded == ADOPTION_EMPTY && adoption_state->same_stream ? DECISION_ADOPT
                                                                     : DECISION_SEARCH;
}

/* An application may write a key with no event at any time until its XADD is deployed everywhere.
 * Only an import says that it is, so finding no key is not enough. */
static enum decision judge_owned(enum adoption recorded,
                                 const struct adoption_state *adoption_state, size_t view)
{
    if (recorded == ADOPTION_UNKNOWN || recorded == ADOPTION_AWAITING_IMPORT)
        return DECISION_AWAIT_IMPORT;
    bool known = recorded == ADOPTION_IMPORTED || adoption_state->adopted[view];
    return known && !adoption_state->needs_import ? DECISION_ADOPT : DECISION_SEARCH;
}

static bool judge_views(struct survey *survey, struct error *error)
{
    if (!redis_read_adoption(survey->leader->redis, &survey->adoption_state, error))
        return false;
    for (size_t i = 0; i < survey->views->count; i++) {
        const struct view *view = survey->views->items[i];
        if (view->kind->is_derived) /* It follows from the others. */
            continue;
        if (!db_read_adoption(survey->leader->db, view, &survey->recorded[i], error))
            return false;
        survey->decisions[i] = (view->app_managed ? judge_owned : judge_cached)(
            survey->recorded[i], &survey->adoption_state, i);
    }
    return true;
}

static bool is_seeking(const struct survey *survey)
{
    for (size_t i = 0; i < survey->views->count; i++)
        if (survey->decisions[i] == DECISION_SEARCH)
            return true;
    return false;
}

static bool look_at_page(struct survey *survey, struct key_scan *scan, struct error *error)
{
    struct key_page page;
    bool ok = redis_scan_keys(survey->leader->redis, scan, &page, error);
    for (size_t i = 0; ok && i < survey->views->count; i++) {
        bool preexisting = false;
        if (survey->decisions[i] == DECISION_SEARCH && page.items[i].count > 0)
            ok = redis_find_preexisting(survey->leader->redis, survey->views->items[i],
                                        &page.items[i], &preexisting, error);
        if (preexisting)
            survey->decisions[i] = DECISION_AWAIT_IMPORT;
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
        adopted[i] = survey->decisions[i] != DECISION_AWAIT_IMPORT;
        enum adoption record = adoption_after(survey->recorded[i], adopted[i]);
        if (!view->kind->is_derived && record != survey->recorded[i] &&
            !db_write_adoption(survey->leader->db, view, record, error))
            return false;
    }
    return redis_publish_adoption(survey->leader->redis, adopted, error);
}

bool adoption_decide(struct leader *leader, struct error *error)
{
    const struct model *model = &leader->daemon->config->model;
    size_t count = model->views.count;
    struct arena arena = {0};
    struct survey survey = {
        leader,
        &model->views,
        {arena_new(&arena, count * sizeof(bool))},
        arena_new(&arena, count * sizeof(enum adoption)),
        arena_new(&arena, count * sizeof(enum decision)),
    };
    bool *adopted = arena_new(&arena, count * sizeof(bool));
    bool ok = judge_views(&survey, error) && seek(&survey, error) &&
              write_records(&survey, adopted, error);
    for (size_t i = 0; ok && !leader->daemon->for_admin_session && i < model->relations.count;
         i++) {
        const struct relation *relation = model->relations.items[i];
        if (relation_awaits_import(relation, adopted))
            log_warning("%s may have keys that MySQL lacks, so none is expired or repaired: "
                        "run `likesync import`",
                        relation->name);
    }
    arena_free(&arena);
    return ok;
}

bool relation_awaits_import(const struct relation *relation, const bool *adopted)
{
    for (size_t kind = 0; kind < RELATION_VIEWS; kind++)
        if (relation->views[kind].name && !adopted[relation->views[kind].index])
            return true;
    return false;
}
