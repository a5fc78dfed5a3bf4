/* Runs the checks in order, and decides what their findings mean for a start. */
#include "check/check.h"

#include "base/log.h"
#include "config/load.h"
#include "leader/adoption.h"
#include "leader/partition_count.h"
#include "mysql/errors.h"
#include "stream/state.h"

#include <stdlib.h>
#include <string.h>

enum { STEPS_AT_START = 5 };

static bool check_mysql(struct config *config, struct db *db, struct findings *findings,
                        struct error *error)
{
    return db_bind_tables(db, config, findings, error) && db_check_health(db, findings, error) &&
           db_check_conventions(db, findings, error);
}

/* A starting daemon leaves these out, since they can take seconds and write a trial row.
 * If MySQL refuses one of their reads, an earlier check has reported why. */
static bool check_rows(struct db *db, struct findings *findings, struct error *error)
{
    const struct list *relations = &db->config->model.relations;
    for (size_t i = 0; i < relations->count; i++) {
        const struct relation *relation = relations->items[i];
        if (!relation->bound)
            continue;
        if (!db_check_constants(db, relation, findings, error) && db_code_is_clients(db->code))
            return false;
        if (!try_insert(db->config, relation, findings, error))
            return false;
    }
    return db_check_unkept_counters(db, findings, error);
}

static bool check_redis(struct redis *redis, struct findings *findings, struct error *error)
{
    size_t fatal_before = findings_count(findings, FOUND_FATAL);
    if (!redis_check_each_server(redis, redis_check_permissions, findings, error) ||
        !redis_check_each_server(redis, redis_check_health, findings, error))
        return false;
    if (findings_count(findings, FOUND_FATAL) > fatal_before)
        return true;
    if (!redis_model(redis)->partitioned)
        return redis_check_keys(redis, INT64_MAX, findings, error);
    return redis_check_each_server(redis, redis_check_unread_streams, findings, error) &&
           redis_check_each_server(redis, redis_note_placement, findings, error);
}

/* Finds a halt, a changed number of partitions, and keys that await an import. A daemon finds those
 * itself, so only `check` calls this. It ignores failures, since the earlier checks have reported
 * their causes. */
static void check_state(const struct model *model, struct redis *redis, struct db *db,
                        struct findings *findings)
{
    struct error unused;
    struct error changed;
    if (!partition_count_check(redis, db, &changed) && changed.kind == ERROR_INPUT)
        findings_add(findings, FOUND_FATAL, "%s", changed.text);
    struct total_status total;
    if (redis_read_total_status(redis, &total, &unused) && total.sum.halted)
        findings_add(findings, FOUND_WARNING, "the state is %s: to go on, run `likesync resume`",
                     total.sum.state);
    bool *adopted = memory_new(model->views.count * sizeof(bool));
    bool known = adoption_predict(redis, db, adopted, &unused);
    for (size_t i = 0; known && i < model->relations.count; i++) {
        const struct relation *relation = model->relations.items[i];
        if (relation_awaits_import(relation, adopted))
            findings_add(findings, FOUND_WARNING,
                         "%s may have keys that MySQL lacks: run `likesync import`",
                         relation->name);
    }
    free(adopted);
}

bool check_run(struct config *config, struct findings *findings, struct error *error)
{
    struct redis *redis = redis_new(config);
    struct db *db = db_new(config, DB_READER);
    bool mysql_up = check_mysql(config, db, findings, error) && check_rows(db, findings, error);
    if (!mysql_up)
        findings_add(findings, FOUND_PROBLEM, "%s: check `mysql` in the config", error->text);
    bool redis_up = check_redis(redis, findings, error);
    bool is_misconfigured = !redis_up && error->kind == ERROR_INPUT;
    if (is_misconfigured)
        findings_add(findings, FOUND_FATAL, "%s", error->text);
    else if (!redis_up)
        findings_add(findings, FOUND_PROBLEM, "%s: check `redis` in the config", error->text);
    if (mysql_up && redis_up)
        check_state(&config->model, redis, db, findings);
    redis_free(redis);
    db_free(db);
    return (mysql_up && (redis_up || is_misconfigured)) ||
           FAIL(error, ERROR_SERVER, "a server could not be checked");
}

/* Logs the first line of each finding, and frees them. After a server's failure it logs nothing,
 * since the next attempt finds the same again. */
static bool finish_start_check(bool checked, struct findings *findings, struct error *error)
{
    bool ok = checked && findings_allow_start(findings, error);
    for (size_t i = 0; (ok || error->kind == ERROR_INPUT) && i < findings->items.count; i++) {
        const char *text = ((const struct finding *)findings->items.items[i])->text;
        size_t length = strcspn(text, "\n");
        log_warning("%.*s%s", (int)length, text, text[length] ? " see `likesync check`" : "");
    }
    findings_free(findings);
    return ok;
}

bool check_redis_at_start(struct redis *redis, struct error *error)
{
    struct findings findings = {0};
    return finish_start_check(redis_check_each_server(redis, redis_check_health, &findings, error),
                              &findings, error);
}

bool check_data_at_start(struct config *config, struct redis *redis, struct db *db,
                         struct error *error)
{
    struct findings findings = {0};
    return finish_start_check(
        check_mysql(config, db, &findings, error) && partition_count_check(redis, db, error) &&
            redis_check_each_server(redis, redis_check_permissions, &findings, error) &&
            redis_check_keys(redis, STEPS_AT_START, &findings, error),
        &findings, error);
}
