#include "mysql/schema.h"

#include "mysql/classify.h"
#include "mysql/ddl.h"
#include "mysql/describe.h"
#include "mysql/query.h"
#include "mysql/sql.h"

bool db_read_format(struct db *db, int64_t *format, struct error *error)
{
    *format = 0;
    if (!db_run_text(db, "SELECT MAX(version) FROM likesync_format", error))
        return db->code == DB_NO_SUCH_TABLE;
    *format = db_number(db_row(db)[0]);
    return *format <= LIKESYNC_FORMAT ||
           FAIL(error, ERROR_INPUT,
                "MySQL holds format %d, and this release knows up to %d: upgrade likesync",
                (int)*format, LIKESYNC_FORMAT);
}

bool db_require_own_tables(struct db *db, struct error *error)
{
    int64_t format = 0;
    return db_read_format(db, &format, error) &&
           (format > 0 || FAIL(error, ERROR_SCHEMA,
                               "database %s lacks likesync's own tables: run `likesync init`",
                               db->config->mysql.database));
}

static bool check_zone(struct db *db, const char *origin, const char *zone,
                       struct findings *findings, struct error *error)
{
    sql_add(db_statement(db), "SELECT CONVERT_TZ('2020-01-01', '+00:00', %s)", zone ? zone : "");
    if (zone && !db_run(db, error))
        return false;
    if (zone && !db_row(db)[0])
        findings_add(findings, FOUND_FATAL,
                     "%s: MySQL does not know the time zone \"%s\": write an offset such as "
                     "\"+08:00\", or load its zone tables with mysql_tzinfo_to_sql",
                     origin, zone);
    return true;
}

static bool fit_row_caches(struct db *db, struct config *config, struct findings *findings,
                           struct error *error)
{
    struct ticket_table *tickets = config->model.tickets;
    for (size_t i = 0; i < config->model.row_caches.count; i++) {
        struct row_cache *cache = config->model.row_caches.items[i];
        if (!db_describe_table(db, cache->table, &config->tables, &cache->info, error))
            return false;
        cache->bound = row_cache_tickets(cache) ? ticket_table_bind(tickets, findings)
                                                : row_cache_bind(cache, findings);
    }
    return !tickets || check_zone(db, tickets->cache.origin, tickets->expiry.zone, findings, error);
}

bool db_fit(struct db *db, struct config *config, struct findings *findings, struct error *error)
{
    struct arena *arena = &config->tables;
    arena_free(arena);
    for (size_t i = 0; i < config->model.relations.count; i++) {
        struct relation *relation = config->model.relations.items[i];
        struct target_table *targets = &relation->targets;
        if (!db_describe_table(db, relation->pairs.name, arena, &relation->pairs.info, error) ||
            (targets->name &&
             !db_describe_table(db, targets->name, arena, &targets->info, error)) ||
            !check_zone(db, relation->origin, relation->pairs.time.zone, findings, error))
            return false;
        relation->bound = relation_bind(relation, &config->model, arena, findings);
    }
    if (!fit_row_caches(db, config, findings, error))
        return false;
    config->bound = findings_count(findings, FOUND_MISSING) == 0;
    return true;
}

bool db_bind(struct db *db, struct config *config, struct error *error)
{
    struct findings findings = {0};
    bool ok = config->bound ||
              (db_fit(db, config, &findings, error) && findings_allow_start(&findings, error));
    findings_free(&findings);
    return ok;
}

/* Looks first, since even CREATE TABLE IF NOT EXISTS needs a grant that a DBA may not give. */
static bool create_table(struct db *db, const struct ddl *ddl, struct arena *arena,
                         struct text *created, struct error *error)
{
    struct table_info table;
    if (!db_describe_table(db, ddl->table, arena, &table, error))
        return false;
    if (table.engine)
        return true;
    if (!db_run_text(db, ddl->sql, error))
        return FAIL_WITHIN(error, "creating %s (`likesync init --print` gives the SQL for a DBA)",
                           ddl->table);
    text_join(created, ", ", ddl->table);
    return true;
}

bool db_create_tables(struct db *db, struct text *created, struct error *error)
{
    int64_t format = 0;
    if (!db_read_format(db, &format, error))
        return false;
    struct arena arena = {0};
    struct list statements = {0};
    ddl_list(&db->config->model, &arena, &statements);
    bool ok = true;
    for (size_t i = 0; ok && i < statements.count; i++) {
        const struct ddl *ddl = statements.items[i];
        if (ddl->table)
            ok = create_table(db, ddl, &arena, created, error);
        else if (format < LIKESYNC_FORMAT)
            ok = db_run_text(db, ddl->sql, error);
    }
    list_release(&statements);
    arena_free(&arena);
    return ok;
}
