/* A connection to MySQL or MariaDB, for one thread. It connects when first used, and again after a
 * failure. Names in this folder start with db_, since the client library owns mysql_. */
#ifndef MYSQL_CONNECTION_H
#define MYSQL_CONNECTION_H

#include "config/config.h"

enum db_role {
    DB_READER, /* takes snapshots */
    DB_WRITER, /* locks the checkpoint row */
};

struct db *db_new(const struct config *config, enum db_role role);
void db_free(struct db *db);

MUST_CHECK bool db_connect(struct db *db, struct error *error);
void db_disconnect(struct db *db);

/* Ends the transaction, if one is open, and undoes what it wrote. */
void db_rollback(struct db *db);

#endif
