/* A connection to MySQL or MariaDB, for one thread. It connects when first used, and again after a
 * failure. Names start with db_, because the client library uses mysql_.
 *
 *   sql_add(db_statement(db), "SELECT id FROM %n", table);
 *   if (!db_run(db, error))
 *       return false;
 *   for (char **row = db_row(db); row; row = db_row(db))
 *       ... */
#ifndef MYSQL_CONNECTION_H
#define MYSQL_CONNECTION_H

#include "model/config.h"

/* A leader that freezes in a transaction still locks the checkpoint row, until the server closes
 * its idle connection. So a standby takes over after this long. */
enum { DB_WRITER_IDLE_SECONDS = 4 };

enum { DB_LOCK_SECONDS = 10 }; /* how long a statement waits for a lock */

enum db_role {
    DB_READER, /* takes snapshots */
    DB_WRITER, /* locks the checkpoint row */
};

/* The zone that the server gives to a new session, and so to the application. */
struct server_zone {
    char name[65]; /* "SYSTEM", "Europe/Berlin" or "+08:00" */
    struct utc_offset {
        char text[32];
    } now, in_half_a_year; /* "+01:00" and "+02:00" */
    bool is_utc;
};

struct db {
    const struct config *config;
    enum db_role role;
    void *handle;         /* the client library's MYSQL; NULL while there is no connection */
    size_t statement_max; /* in bytes */
    int64_t used_ms;      /* when the last statement ended, by the steady clock */
    int64_t checked_ms;   /* when the server was last seen to be writable */
    bool in_transaction;
    bool short_lock_waits;       /* see db_limit_lock_waits */
    int64_t inserts_and_updates; /* how many such statements were sent */
    struct server_zone zone;

    /* For load.c. */
    bool allows_load;          /* The server's local_infile was on when this connected. */
    int64_t load_after_ms;     /* no load before this, by the steady clock */
    struct running_load *load; /* the one that is running */

    /* The last statement. */
    struct text sql;
    void *result;              /* the client library's MYSQL_RES */
    struct uuid_row *uuid_row; /* NULL unless the result has a BINARY(16) column */
    uint64_t affected;         /* rows */
    unsigned code;             /* the error number, or 0 */
    char sqlstate[6];          /* of that error */
};

struct db *db_new(const struct config *config, enum db_role role);
void db_free(struct db *db);

MUST_CHECK bool db_connect(struct db *db, struct error *error);
void db_disconnect(struct db *db);

/* Reads a number that changes whenever a trigger runs an INSERT, an UPDATE or a REPLACE on this
 * connection. The session's statistics show that, even to a user who may not see the trigger. */
MUST_CHECK bool db_count_trigger_writes(struct db *db, int64_t *count, struct error *error);

/* Returns `db->sql`, emptied. */
struct text *db_statement(struct db *db);

/* Runs `db->sql`, or the given text. db_classify in errors.h decides the kind of an error. A write
 * outside a transaction is preceded by db_require_writable. */
MUST_CHECK bool db_run(struct db *db, struct error *error);
MUST_CHECK bool db_run_text(struct db *db, const char *sql, struct error *error);

/* The two halves of db_run. Between them, use the connection for nothing else. */
MUST_CHECK bool db_start(struct db *db, struct error *error);
MUST_CHECK bool db_await(struct db *db, struct error *error);

/* The next row of the last statement's result, or NULL after the last row. The value of a
 * BINARY(16) column comes as a UUID's text. To get its bytes, select CONCAT(column). */
char **db_row(struct db *db);

/* The length of each value in the row that db_row returned last. */
const unsigned long *db_row_lengths(const struct db *db);

/* The row's value in the named column. Returns "" for NULL, or if there is no such column. */
const char *db_row_field(const struct db *db, char **row, const char *name);

/* Makes db_row start again from the first row. */
void db_rewind(struct db *db);

/* Parses a value from a row. Returns 0 for NULL and for a negative number. */
int64_t db_number(const char *value);

/* `sql` is the statement that starts the transaction. */
MUST_CHECK bool db_begin(struct db *db, const char *sql, struct error *error);
MUST_CHECK bool db_commit_transaction(struct db *db, struct error *error);

/* Does nothing if no transaction is open. */
void db_rollback(struct db *db);

/* ---- load.c, which has more in load.h */

/* For db_connect. Whatever file the server asks for, it gets only the rows of a db_load. */
void db_set_load_handler(struct db *db);

/* ---- session.c */

/* For db_connect. */
MUST_CHECK bool db_set_up_session(struct db *db, struct error *error);
int db_idle_seconds(const struct db *db); /* after which the server closes the connection */

/* While this is on, a statement waits a second for a lock, instead of DB_LOCK_SECONDS. It lasts as
 * long as the connection, and costs a round trip only when it changes. */
MUST_CHECK bool db_limit_lock_waits(struct db *db, bool on, struct error *error);

/* Fails if the server is read-only, even if this user has the privilege to write anyway. It then
 * disconnects, since after a failover the address may lead to a better server. Otherwise it brings
 * a writer's offset up to date. */
MUST_CHECK bool db_require_writable(struct db *db, struct error *error);

/* The same with no round trip of its own. The first adds a list of columns to a SELECT. The second
 * takes their values, and may free the result that they are from. */
void sql_add_server_state(struct text *sql, const struct db *db);
MUST_CHECK bool db_take_server_state(struct db *db, char **values, struct error *error);

/* Whether the values of those columns say that the server is read-only. */
bool server_state_is_read_only(char *const *values);

#endif
