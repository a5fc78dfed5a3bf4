/* Checks MySQL: the server, the grants, and the triggers and ids of the tables. */
#include "check/check.h"
#include "mysql/errors.h"
#include "mysql/sql.h"
#include "tables/schema.h"

#include <stdlib.h>
#include <string.h>

enum { SAMPLE_ROWS = 1000 };

/* The grants that a table needs. */
enum need {
    NEED_SELECT = 1 << 0,
    NEED_INSERT = 1 << 1,
    NEED_UPDATE = 1 << 2,
    NEED_DELETE = 1 << 3,
    NEED_DELETE_TO_FORGET = 1 << 4,
    NEED_READ_WRITE = NEED_SELECT | NEED_INSERT | NEED_UPDATE,
};

struct health {
    struct db *db;
    struct findings *findings;
    char account[300]; /* as GRANT takes it */
};

static bool check_server(struct health *health, struct error *error)
{
    struct text *sql = db_statement(health->db);
    sql_add(sql, "SELECT VERSION(), CONCAT('''', REPLACE(CURRENT_USER(), '@', '''@'''), ''''), ");
    sql_add_server_state(sql, health->db);
    if (!db_run(health->db, error))
        return false;
    char **row = db_row(health->db);
    char *rest = NULL;
    long major = strtol(row[0], &rest, 10);
    long minor = strtol(rest + (*rest == '.'), NULL, 10);
    if (strstr(row[0], "MariaDB") ? major * 100 + minor < 1011 : major < 8)
        findings_add(health->findings, FOUND_WARNING,
                     "the server is version %s: likesync is made for MySQL 8 or MariaDB 10.11, "
                     "or later",
                     row[0]);
    if (server_state_is_read_only(row + 2))
        findings_add(health->findings, FOUND_PROBLEM,
                     "MySQL at %s is read-only: point `mysql` at the primary",
                     health->db->config->mysql.address);
    snprintf(health->account, sizeof health->account, "%s", row[1]);
    return true;
}

/* Tests each grant with a PREPARE, which checks privileges but runs nothing. */
static bool check_grants(struct health *health, const char *table, const char *column,
                         unsigned needs, struct error *error)
{
    static const struct {
        enum need need;
        enum severity severity;
        const char *privilege, *before, *after; /* The SQL goes around the table's name. */
    } probes[] = {
        {NEED_SELECT, FOUND_PROBLEM, "SELECT", "SELECT %n FROM ", ""},
        {NEED_INSERT, FOUND_PROBLEM, "INSERT", "INSERT INTO ", " SET %n = 0"},
        {NEED_UPDATE, FOUND_PROBLEM, "UPDATE", "UPDATE ", " SET %n = 0"},
        {NEED_DELETE, FOUND_PROBLEM, "DELETE", "DELETE FROM ", ""},
        {NEED_DELETE_TO_FORGET, FOUND_WARNING, "DELETE", "DELETE FROM ", ""},
    };
    struct db *db = health->db;
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        if (!(needs & probes[i].need))
            continue;
        struct text statement = {0};
        sql_add(&statement, probes[i].before, column);
        sql_add(&statement, "%n", table);
        sql_add(&statement, probes[i].after, column);
        sql_add(db_statement(db), "PREPARE probe FROM %s", text_string(&statement));
        text_free(&statement);
        if (db_run(db, error) || !db_code_denies_access(db->code)) {
            if (db_code_is_clients(db->code))
                return false;
            continue;
        }
        sql_add(db_statement(db), "%n.%n", db->config->mysql.database, table);
        findings_add(health->findings, probes[i].severity,
                     "%s may not %s %s%s: run GRANT %s ON %s TO %s", health->account,
                     probes[i].privilege, table,
                     probes[i].need == NEED_DELETE_TO_FORGET ? ", which `forget` needs" : "",
                     probes[i].privilege, text_string(&db->sql), health->account);
    }
    return true;
}

static bool check_own_tables(struct health *health, struct error *error)
{
    if (!db_require_own_tables(health->db, error)) {
        if (error->kind == ERROR_SERVER && !db_code_denies_access(health->db->code))
            return false;
        if (error->kind != ERROR_SERVER) {
            findings_add(health->findings, error->kind == ERROR_INPUT ? FOUND_FATAL : FOUND_PROBLEM,
                         "%s", error->text);
            return true;
        }
    }
    return check_grants(health, "likesync_format", "version", NEED_SELECT, error) &&
           check_grants(health, "likesync_checkpoint", "term", NEED_READ_WRITE, error) &&
           check_grants(health, "likesync_dead_letter", "id",
                        NEED_READ_WRITE | NEED_DELETE_TO_FORGET, error) &&
           check_grants(health, "likesync_view", "adoption", NEED_READ_WRITE, error);
}

static bool check_relation_grants(struct health *health, const struct relation *relation,
                                  struct error *error)
{
    const struct pair_table *pairs = &relation->pairs;
    const struct target_table *targets = &relation->targets;
    const char *status = pairs->status.column.name;
    const char *counter = targets->counter.name;
    return check_grants(health, pairs->name, status ? status : pairs->user.name,
                        status ? NEED_READ_WRITE | NEED_DELETE_TO_FORGET
                               : NEED_SELECT | NEED_INSERT | NEED_DELETE,
                        error) &&
           (!targets->name ||
            check_grants(health, targets->name, counter ? counter : targets->id.name,
                         counter ? NEED_SELECT | NEED_UPDATE : NEED_SELECT, error));
}

static bool check_triggers(struct health *health, const struct relation *relation,
                           struct error *error)
{
    sql_add(db_statement(health->db),
            "SELECT GROUP_CONCAT(TRIGGER_NAME SEPARATOR ', ') FROM information_schema.TRIGGERS "
            "WHERE EVENT_OBJECT_SCHEMA = DATABASE() AND EVENT_OBJECT_TABLE = %s",
            relation->pairs.name);
    if (!db_run(health->db, error))
        return false;
    const char *names = db_row(health->db)[0];
    if (names)
        findings_add(health->findings, FOUND_WARNING,
                     "table %s has triggers (%s). Nothing is counted twice if they keep the "
                     "counter, but each flush then locks its targets for longer: drop those that "
                     "only count",
                     relation->pairs.name, names);
    return true;
}

/* Looks for an invalid id in a sample of the rows. A missing grant was reported earlier. */
static bool check_ids(struct health *health, const struct relation *relation,
                      const struct column *column, const struct id_rule *rule, struct error *error)
{
    struct text *sql = db_statement(health->db);
    sql_add(sql, "SELECT %n FROM %n WHERE ", column->name, relation->pairs.name);
    sql_add(sql, "%n IS NOT NULL LIMIT %d", column->name, (int64_t)SAMPLE_ROWS);
    if (!db_run(health->db, error))
        return db_code_denies_access(health->db->code);
    for (char **row = db_row(health->db); row; row = db_row(health->db)) {
        struct id id;
        struct error problem;
        if (id_from_column(rule, row[0], &id) || id_check(rule, span_of(row[0]), &problem))
            continue;
        struct text value = {0};
        text_add_printable(&value, span_of(row[0]), LIKESYNC_ID_MAX);
        findings_add(health->findings, FOUND_WARNING,
                     "%s.%s holds %s, which no event can name, as an id %s: correct such rows, or "
                     "choose keys with other separators",
                     relation->pairs.name, column->name, text_string(&value), problem.text);
        text_free(&value);
        break;
    }
    return true;
}

static bool check_relation(struct health *health, const struct relation *relation,
                           struct error *error)
{
    const struct pair_table *pairs = &relation->pairs;
    advise_on_indexes(relation, health->findings);
    return check_relation_grants(health, relation, error) &&
           check_triggers(health, relation, error) &&
           check_ids(health, relation, &pairs->target, &relation->id_rule, error) &&
           check_ids(health, relation, &pairs->user, &relation->user_rule, error);
}

static bool check_row_cache(struct health *health, const struct row_cache *cache,
                            struct error *error)
{
    const struct ticket_table *tickets = row_cache_tickets(cache);
    advise_on_cache_index(cache, health->findings);
    if (tickets)
        return check_grants(health, cache->table, tickets->status.column.name,
                            NEED_READ_WRITE | NEED_DELETE_TO_FORGET, error);
    bool ok = check_grants(health, cache->table, cache->id.name, NEED_SELECT, error);
    for (size_t i = 0; ok && i < cache->columns.count; i++) {
        const struct column *column = cache->columns.items[i];
        ok = check_grants(health, cache->table, column->name, NEED_SELECT, error);
    }
    return ok;
}

bool db_check_health(struct db *db, struct findings *findings, struct error *error)
{
    struct health health = {db, findings};
    const struct list *relations = &db->config->model.relations;
    bool ok = check_server(&health, error) && check_own_tables(&health, error);
    for (size_t i = 0; ok && i < relations->count; i++) {
        const struct relation *relation = relations->items[i];
        ok = !relation->bound || check_relation(&health, relation, error);
    }
    for (size_t i = 0; ok && i < db->config->model.row_caches.count; i++) {
        const struct row_cache *cache = db->config->model.row_caches.items[i];
        ok = !cache->bound || check_row_cache(&health, cache, error);
    }
    return ok;
}
