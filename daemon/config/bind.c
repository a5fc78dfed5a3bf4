#include "config/bind.h"

#include "login/settings.h"
#include "mysql/sql.h"
#include "tables/bind.h"
#include "tables/describe.h"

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

bool db_bind_tables(struct db *db, struct config *config, struct findings *findings,
                    struct error *error)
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
    bool ok = config->bound || (db_bind_tables(db, config, &findings, error) &&
                                findings_allow_start(&findings, error));
    findings_free(&findings);
    return ok;
}
