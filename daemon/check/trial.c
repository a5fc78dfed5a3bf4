/* Runs a relation's INSERT, and the UPDATE of its counter, each in a transaction that is rolled
 * back at once. That finds what PREPARE cannot, such as a CHECK constraint or a missing partition.
 *
 * A trigger could write to a table that has no transactions, so a table on which the user can see
 * one is left out. */
#include "base/clock.h"
#include "check/check.h"
#include "flush/commit.h"
#include "mysql/errors.h"
#include "mysql/sql.h"

struct trial {
    struct db *db;
    struct findings *findings;
    struct id id, user;
    bool made_up; /* The table has no row to take the ids from, so they may be what is refused. */
    struct text sql;
};

/* A duplicate key, a foreign key, a lock or a trigger's SIGNAL may concern only the sample row. */
static bool refuses_every_row(unsigned code)
{
    switch (code) {
    case 3819: /* CHECK, in MySQL */
    case 4025: /* CHECK, in MariaDB */
    case 1526: /* no partition for the value */
    case 1906: /* MariaDB: a value for a generated column */
    case 1449: /* a trigger's definer does not exist */
        return true;
    default:
        return false;
    }
}

static bool take_sample(struct trial *trial, const struct relation *relation, struct error *error)
{
    const struct pair_table *table = &relation->pairs;
    sql_add(db_statement(trial->db), "SELECT %n, %n FROM %n LIMIT 1", table->target.name,
            table->user.name, table->name);
    if (!db_run(trial->db, error))
        return false;
    char **row = db_row(trial->db);
    trial->made_up = !row || !id_from_column(&relation->id_rule, row[0], &trial->id) ||
                     !id_from_column(&relation->user_rule, row[1], &trial->user);
    if (trial->made_up) {
        trial->id = (struct id){"1"};
        trial->user = (struct id){"2"};
    }
    return true;
}

/* Runs `trial->sql`, and empties it. */
static bool run_and_roll_back(struct trial *trial, const char *table, struct error *error)
{
    struct db *db = trial->db;
    sql_add(db_statement(db),
            "SELECT 1 FROM information_schema.TRIGGERS "
            "WHERE EVENT_OBJECT_SCHEMA = DATABASE() AND EVENT_OBJECT_TABLE = %s",
            table);
    bool ok = db_run(db, error) &&
              (db_row(db) || (db_begin(db, "START TRANSACTION", error) &&
                              db_run_text(db, "SET SESSION innodb_lock_wait_timeout = 1", error) &&
                              db_run_text(db, text_string(&trial->sql), error)));
    unsigned code = db->code;
    db_rollback(db);
    text_clear(&trial->sql);
    if (!ok && refuses_every_row(code))
        findings_add(trial->findings, trial->made_up ? FOUND_WARNING : FOUND_PROBLEM,
                     "table %s refuses a trial write for id %s and user %s: %s: change the table, "
                     "or the relation's columns and values",
                     table, trial->id.text, trial->user.text, error->text);
    return ok || !db_code_is_clients(code);
}

/* The row gets 0 as its AUTO_INCREMENT id, which our sql_mode stores as it is. A rollback would not
 * give a generated id back. */
static bool try_insert(struct trial *trial, const struct relation *relation, struct error *error)
{
    sql_add(db_statement(trial->db),
            "SELECT COLUMN_NAME FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() "
            "AND TABLE_NAME = %s AND INSTR(LOWER(EXTRA), 'auto_increment')",
            relation->pairs.name);
    if (!db_run(trial->db, error))
        return false;
    char **row = db_row(trial->db);
    struct constant zero_id = {{row ? row[0] : NULL}, "0"};
    struct relation copy = *relation;
    copy.pairs.insert = (struct list){0};
    for (size_t i = 0; i < relation->pairs.insert.count; i++)
        list_append(&copy.pairs.insert, relation->pairs.insert.items[i]);
    if (row)
        list_append(&copy.pairs.insert, &zero_id);

    struct event like = {.relation = &copy, .at_ms = clock_epoch_ms()};
    void *change = &(struct change){{trial->id.text, trial->user.text}, .add = &like};
    sql_insert_pairs(&trial->sql, &copy, &(struct list){&change, .count = 1});
    list_release(&copy.pairs.insert);
    return run_and_roll_back(trial, relation->pairs.name, error);
}

static bool try_counter(struct trial *trial, const struct relation *relation, struct error *error)
{
    void *target = &(struct target){{trial->id.text}};
    sql_move_counters(&trial->sql, relation, &(struct list){&target, .count = 1});
    return run_and_roll_back(trial, relation->targets.name, error);
}

bool db_try_writes(struct db *db, const struct relation *relation, struct findings *findings,
                   struct error *error)
{
    struct trial trial = {db, findings};
    bool ok = db_require_writable(db, error) && take_sample(&trial, relation, error) &&
              try_insert(&trial, relation, error) &&
              (!relation->targets.counter.name || try_counter(&trial, relation, error));
    text_free(&trial.sql);
    return ok;
}
