/* Sets up a connection's session, and follows two things that can change while it lasts: whether
 * the server is read-only, and its time zone's offset.
 *
 * A reader's session stays in the server's zone. A writer's session has that zone's current offset
 * instead: DEFAULT CURRENT_TIMESTAMP still gives what it gives the application, but a TIMESTAMP can
 * be written exactly in the hour that repeats at the end of summer time. */
#include "base/clock.h"
#include "mysql/connection.h"
#include "mysql/sql.h"

#include <stdlib.h>
#include <string.h>

enum {
    READER_IDLE_SECONDS = 8 * 3600,
    STATEMENT_MAX = 1024 * 1024,
    PACKET_OVERHEAD = 64,
};

/* The largest time zone offset that MariaDB accepts. */
#define MARIADB_OFFSET_MAX "+13:00"

#define OFFSET_AT(time, zone)                                                                      \
    "TIMESTAMPDIFF(MINUTE, " time ", CONVERT_TZ(" time ", '+00:00', " zone "))"
#define OFFSET_NOW(zone) OFFSET_AT("UTC_TIMESTAMP()", zone)
#define OFFSET_IN_HALF_A_YEAR(zone) OFFSET_AT("UTC_TIMESTAMP() + INTERVAL 6 MONTH", zone)

int db_idle_seconds(const struct db *db)
{
    return db->role == DB_WRITER ? DB_WRITER_IDLE_SECONDS : READER_IDLE_SECONDS;
}

/* `db->sql` may hold a statement that waits for the session, so this file never uses it. */
static bool run_and_free(struct db *db, struct text *sql, struct error *error)
{
    bool ok = db_run_text(db, text_string(sql), error);
    text_free(sql);
    return ok;
}

/* Sets every variable that our SQL depends on. A server can ignore the character set that a client
 * asks for as it connects, and init_connect can change anything.
 *
 * Without an eq_range_index_dive_limit of 0, a query for 200 or more ids is planned from the
 * table's statistics. Those are wrong for a while after a restore, and the query then scans it. */
static bool set_variables(struct db *db, struct error *error)
{
    int idle = db_idle_seconds(db);
    struct text sql = {0};
    text_format(&sql,
                "SET NAMES utf8mb4 COLLATE utf8mb4_general_ci, SESSION autocommit = 1, "
                "completion_type = 'NO_CHAIN', sql_safe_updates = 0, "
                "eq_range_index_dive_limit = 0, "
                "sql_select_limit = 18446744073709551615, sql_mode = "
                "'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_BACKSLASH_ESCAPES', "
                "innodb_lock_wait_timeout = %d, lock_wait_timeout = %d, wait_timeout = %d, "
                "net_read_timeout = %d, net_write_timeout = %d",
                DB_LOCK_SECONDS, DB_LOCK_SECONDS, idle, idle, idle);
    return run_and_free(db, &sql, error);
}

bool db_limit_lock_waits(struct db *db, bool on, struct error *error)
{
    if (on && !db_connect(db, error))
        return false;
    if (on == db->short_lock_waits)
        return true;
    int seconds = on ? 1 : DB_LOCK_SECONDS;
    struct text sql = {0};
    text_format(&sql, "SET SESSION innodb_lock_wait_timeout = %d, lock_wait_timeout = %d", seconds,
                seconds);
    if (!run_and_free(db, &sql, error))
        return false;
    db->short_lock_waits = on;
    return true;
}

static struct utc_offset offset_of(const char *value)
{
    long minutes = value ? strtol(value, NULL, 10) : 0;
    struct utc_offset offset;
    snprintf(offset.text, sizeof offset.text, "%c%02ld:%02ld", minutes < 0 ? '-' : '+',
             labs(minutes) / 60, labs(minutes) % 60);
    return offset;
}

static bool set_writers_offset(struct db *db, struct error *error)
{
    const char *offset = db->zone.now.text;
    bool too_large = offset[0] == '+' && strcmp(offset, MARIADB_OFFSET_MAX) > 0;
    struct text sql = {0};
    sql_add(&sql, "SET SESSION time_zone = %s", too_large ? db->zone.name : offset);
    return run_and_free(db, &sql, error);
}

bool db_set_up_session(struct db *db, struct error *error)
{
    if (!set_variables(db, error) ||
        !db_run_text(
            db,
            "SELECT @@max_allowed_packet, @@binlog_format = 'STATEMENT', @@time_zone, " OFFSET_NOW(
                "@@time_zone") ", " OFFSET_IN_HALF_A_YEAR("@@time_zone") ", @@local_infile",
            error))
        return false;
    char **row = db_row(db);
    db->statement_max = (size_t)MIN(db_number(row[0]) - PACKET_OVERHEAD, STATEMENT_MAX);
    db->allows_load = db_number(row[5]) && !db_number(row[1]);
    struct server_zone *zone = &db->zone;
    snprintf(zone->name, sizeof zone->name, "%s", row[2]);
    zone->now = offset_of(row[3]);
    zone->in_half_a_year = offset_of(row[4]);
    zone->is_utc =
        strcmp(zone->now.text, "+00:00") == 0 && strcmp(zone->in_half_a_year.text, "+00:00") == 0;
    /* READ COMMITTED locks no gaps, but does not work with binlog_format = STATEMENT. */
    const char *isolation = db->role == DB_WRITER && !db_number(row[1])
                                ? "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"
                                : "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ";
    return db_run_text(db, isolation, error) &&
           (db->role != DB_WRITER || set_writers_offset(db, error));
}

/* MySQL's super_read_only turns read_only on too. An Aurora reader has only innodb_read_only. */
void sql_add_server_state(struct text *sql, const struct db *db)
{
    sql_add(sql, "@@read_only, @@innodb_read_only, " OFFSET_NOW("%s"), db->zone.name);
}

/* From version 12, MariaDB's read_only is a word: OFF, ON, NO_LOCK or NO_LOCK_NO_ADMIN. */
static bool is_on(const char *value)
{
    return strcmp(value, "0") != 0 && strcmp(value, "OFF") != 0;
}

bool server_state_is_read_only(char *const *values)
{
    return is_on(values[0]) || is_on(values[1]);
}

bool db_take_server_state(struct db *db, char **values, struct error *error)
{
    if (server_state_is_read_only(values)) {
        db_disconnect(db);
        return FAIL(error, ERROR_SERVER, "MySQL at %s is read-only", db->config->mysql.address);
    }
    db->checked_ms = clock_steady_ms();
    struct utc_offset offset = offset_of(values[2]);
    if (db->role != DB_WRITER || strcmp(offset.text, db->zone.now.text) == 0)
        return true;
    db->zone.now = offset;
    return set_writers_offset(db, error);
}

bool db_require_writable(struct db *db, struct error *error)
{
    if (!db_connect(db, error))
        return false;
    struct text sql = {0};
    sql_add(&sql, "SELECT ");
    sql_add_server_state(&sql, db);
    return run_and_free(db, &sql, error) && db_take_server_state(db, db_row(db), error);
}
