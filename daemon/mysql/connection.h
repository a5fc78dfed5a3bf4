/* A connection to MySQL or MariaDB, for one thread. It connects when first used, and again after a
 * failure. Names in this folder start with db_, since the client library owns mysql_.
 *
 * How the files of this folder talk to MySQL: build a statement in `sql`, run it, read its rows. */
#ifndef MYSQL_CONNECTION_H
#define MYSQL_CONNECTION_H

#include "model/config.h"

enum db_role {
    DB_READER, /* takes snapshots */
    DB_WRITER, /* locks the checkpoint row */
};

struct db {
    const struct config *config;
    enum db_role role;
    void *handle; /* the client library's MYSQL; NULL while there is no connection */
    size_t statement_max;
    int64_t used_ms;
    bool in_transaction;
    size_t new_pairs; /* in a row that looked new and were: see mysql/rows.h */
    bool met_trigger; /* that keeps a counter: every commit is careful from then on */

    struct text sql;
    void *result; /* the MYSQL_RES of the last statement, as are: */
    uint64_t affected;
    unsigned code; /* its error number, or 0 */
};

struct db *db_new(const struct config *config, enum db_role role);
void db_free(struct db *db);

MUST_CHECK bool db_connect(struct db *db, struct error *error);
void db_disconnect(struct db *db);

/* Ends the transaction, if one is open, and undoes what it wrote. */
void db_rollback(struct db *db);

/* Returns `db->sql`, emptied. */
struct text *db_statement(struct db *db);

/* Runs `db->sql`. An error's kind comes from mysql/classify.h. */
MUST_CHECK bool db_run(struct db *db, struct error *error);
MUST_CHECK bool db_run_text(struct db *db, const char *sql, struct error *error);

/* The next row of the last statement, or NULL. */
char **db_row(struct db *db);
/* The length of each value in that row. */
const unsigned long *db_row_lengths(const struct db *db);
/* That row's value in the column of this name. It is "" for NULL, and for a column that this server
 * does not send. */
const char *db_row_field(const struct db *db, char **row, const char *name);
/* Makes db_row begin again with the first row. */
void db_rewind(struct db *db);

/* NULL reads as 0, and so does a negative number. */
int64_t db_number(const char *value);

MUST_CHECK bool db_begin(struct db *db, const char *sql, struct error *error);
MUST_CHECK bool db_commit_transaction(struct db *db, struct error *error);

#endif
