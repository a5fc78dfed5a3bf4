#include "mysql/connection.h"

#include "base/clock.h"
#include "base/thread.h"
#include "base/uuid.h"
#include "mysql/errors.h"

#include <mysql.h>
#include <stdlib.h>
#include <string.h>

enum { CONNECT_SECONDS = 5, LONG_TRANSACTION_MS = 1000, BINARY_CHARSET = 63 };

/* A copy of the current row, in which each BINARY(16) value is a UUID's text. */
struct uuid_row {
    char **values;
    unsigned long *lengths;
    struct uuid uuids[];
};

static void start_library(void)
{
    if (mysql_library_init(0, NULL, NULL) != 0)
        abort();
}

struct db *db_new(const struct config *config, enum db_role role)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    struct db *db = memory_new(sizeof *db);
    db->config = config;
    db->role = role;
    return db;
}

void db_free(struct db *db)
{
    db_disconnect(db);
    text_free(&db->sql);
    free(db);
}

static void free_result(struct db *db)
{
    if (db->result)
        mysql_free_result(db->result);
    db->result = NULL;
    if (db->uuid_row) {
        free(db->uuid_row->values);
        free(db->uuid_row->lengths);
        free(db->uuid_row);
    }
    db->uuid_row = NULL;
}

static bool is_binary_uuid(const struct db *db, unsigned column)
{
    const MYSQL_FIELD *field = mysql_fetch_field_direct(db->result, column);
    return field->type == MYSQL_TYPE_STRING && field->charsetnr == BINARY_CHARSET &&
           field->length == UUID_BYTES;
}

static void prepare_uuid_row(struct db *db)
{
    unsigned count = db->result ? mysql_num_fields(db->result) : 0;
    for (unsigned i = 0; i < count && !db->uuid_row; i++) {
        if (!is_binary_uuid(db, i))
            continue;
        db->uuid_row = memory_new(sizeof *db->uuid_row + count * sizeof(struct uuid));
        db->uuid_row->values = memory_new(count * sizeof(char *));
        db->uuid_row->lengths = memory_new(count * sizeof(unsigned long));
    }
}

void db_disconnect(struct db *db)
{
    free_result(db);
    if (db->handle)
        mysql_close(db->handle);
    db->handle = NULL;
    db->in_transaction = db->short_lock_waits = false;
}

/* If the server itself has raised the last error, gives it the SQLSTATE of an ordinary SIGNAL, and
 * the number and text that the client library may have hidden. */
static void confirm_signal(struct db *db, struct error *error)
{
    MYSQL_RES *result =
        mysql_query(db->handle, "SHOW ERRORS") == 0 ? mysql_store_result(db->handle) : NULL;
    if (!result)
        return;
    char **row = mysql_num_fields(result) == 3 ? mysql_fetch_row(result) : NULL;
    unsigned code = row ? (unsigned)db_number(row[1]) : 0;
    if (row && db_code_is_reported_as(code, db->code)) {
        db->code = code;
        snprintf(db->sqlstate, sizeof db->sqlstate, "%s", DB_SIGNAL_STATE);
        error_set(error, ERROR_REFUSED, "%s (error %u)", row[2], code);
    }
    mysql_free_result(result);
}

static bool fail(struct db *db, struct error *error)
{
    db->code = mysql_errno(db->handle);
    snprintf(db->sqlstate, sizeof db->sqlstate, "%s", mysql_sqlstate(db->handle));
    error_set(error, db_classify(db->code, db->sqlstate), "%s (error %u)", mysql_error(db->handle),
              db->code);
    if (db->in_transaction && db_may_be_signal(db->code, db->sqlstate))
        confirm_signal(db, error);
    if (error->kind == ERROR_REFUSED) /* This becomes a dead letter's reason. */
        return FAIL_WITHIN(error, "MySQL refuses it");
    /* After a failover, the address may lead to a better server. */
    if (error->kind == ERROR_SERVER)
        db_disconnect(db);
    return FAIL_WITHIN(error, "MySQL at %s", db->config->mysql.address);
}

static bool send(struct db *db, const char *sql, size_t length, struct error *error)
{
    free_result(db);
    db->code = 0;
    heartbeat_beat();
    return mysql_send_query(db->handle, sql, length) == 0 || fail(db, error);
}

bool db_await(struct db *db, struct error *error)
{
    bool ok = mysql_read_query_result(db->handle) == 0;
    if (ok) {
        db->result = mysql_store_result(db->handle);
        db->affected = mysql_affected_rows(db->handle);
        ok = db->result || mysql_field_count(db->handle) == 0;
        prepare_uuid_row(db);
    }
    db->used_ms = clock_steady_ms();
    return ok || fail(db, error);
}

/* Both libraries fall back to plain text, unless they are to check the certificate and its name. */
static void set_tls(MYSQL *handle, const struct tls_config *tls)
{
    if (tls->on) {
        mysql_options(handle, MYSQL_OPT_SSL_CA, tls->ca);
        mysql_options(handle, MYSQL_OPT_SSL_CERT, tls->cert);
        mysql_options(handle, MYSQL_OPT_SSL_KEY, tls->key);
    }
#ifdef MARIADB_BASE_VERSION
    mysql_options(handle, MYSQL_OPT_SSL_ENFORCE, &(my_bool){tls->on ? 1 : 0});
    mysql_options(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &(my_bool){tls->on ? 1 : 0});
#else
    unsigned mode = tls->on ? SSL_MODE_VERIFY_IDENTITY : SSL_MODE_DISABLED;
    mysql_options(handle, MYSQL_OPT_SSL_MODE, &mode);
    /* Without TLS, the client needs the server's key for a first caching_sha2_password login. */
    mysql_options(handle, MYSQL_OPT_GET_SERVER_PUBLIC_KEY, &(bool){true});
#endif
}

/* MariaDB's library, from 3.4 on, skips the check of the certificate's name for a loopback address.
 * That is unsafe, since the address may be a tunnel to another machine. */
static bool skips_name_check(const char *host)
{
#if defined(MARIADB_PACKAGE_VERSION_ID) && MARIADB_PACKAGE_VERSION_ID >= 30400
    return strcmp(host, "127.0.0.1") == 0 || strcmp(host, "::1") == 0;
#else
    (void)host;
    return false;
#endif
}

static void set_options(MYSQL *handle, const struct server_config *server)
{
    unsigned seconds = (unsigned)(server->timeout_ms / SECOND_MS);
    unsigned connect_seconds = MIN(seconds, CONNECT_SECONDS);
    /* Otherwise "localhost" would mean the library's default socket, whatever the port. */
    unsigned protocol = server->socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
    mysql_options(handle, MYSQL_OPT_CONNECT_TIMEOUT, &connect_seconds);
    mysql_options(handle, MYSQL_OPT_READ_TIMEOUT, &seconds);
    mysql_options(handle, MYSQL_OPT_WRITE_TIMEOUT, &seconds);
    mysql_options(handle, MYSQL_OPT_PROTOCOL, &protocol);
    mysql_options(handle, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    set_tls(handle, &server->tls);
}

bool db_connect(struct db *db, struct error *error)
{
    /* Replace an idle connection a second before the server's wait_timeout would close it. */
    if (db->handle && (db->in_transaction ||
                       clock_steady_ms() - db->used_ms <= (db_idle_seconds(db) - 1) * SECOND_MS))
        return true;
    db_disconnect(db);
    const struct server_config *server = &db->config->mysql;
    if (server->tls.on && skips_name_check(server->endpoint.host))
        return FAIL(
            error, ERROR_INPUT,
            "this MySQL library would not check the certificate's name for %s: set `host` to "
            "a name that the certificate has, such as localhost",
            server->endpoint.host);
    db->handle = memory_checked(mysql_init(NULL));
    set_options(db->handle, server);
    db_set_load_handler(db);
    bool connected =
        mysql_real_connect(db->handle, server->socket ? "localhost" : server->endpoint.host,
                           server->login.user, server->login.password ? server->login.password : "",
                           server->database, (unsigned)server->endpoint.port, server->socket, 0);
    db->used_ms = clock_steady_ms();
    if (connected ? db_set_up_session(db, error) : fail(db, error))
        return true;
    db_disconnect(db);
    error->kind = ERROR_SERVER;
    return false;
}

struct text *db_statement(struct db *db)
{
    text_clear(&db->sql);
    return &db->sql;
}

static bool is_write(const char *sql)
{
    static const char *const verbs[] = {"INSERT", "UPDATE", "DELETE", "REPLACE", "CREATE"};
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (strncmp(sql, verbs[i], strlen(verbs[i])) == 0)
            return true;
    return false;
}

static bool start(struct db *db, const char *sql, size_t length, struct error *error)
{
    db->inserts_and_updates += strncmp(sql, "INSERT", 6) == 0 || strncmp(sql, "UPDATE", 6) == 0;
    return db_connect(db, error) &&
           (db->in_transaction || !is_write(sql) || db_require_writable(db, error)) &&
           send(db, sql, length, error);
}

bool db_start(struct db *db, struct error *error)
{
    return start(db, db->sql.bytes, db->sql.length, error);
}

bool db_run(struct db *db, struct error *error)
{
    return db_start(db, error) && db_await(db, error);
}

bool db_run_text(struct db *db, const char *sql, struct error *error)
{
    return start(db, sql, strlen(sql), error) && db_await(db, error);
}

bool db_count_trigger_writes(struct db *db, int64_t *count, struct error *error)
{
    if (!db_run_text(db,
                     "SHOW SESSION STATUS WHERE Variable_name IN ('Com_insert', "
                     "'Com_insert_select', 'Com_update', 'Com_update_multi', 'Com_replace', "
                     "'Com_replace_select')",
                     error))
        return false;
    *count = -db->inserts_and_updates;
    for (char **row = db_row(db); row; row = db_row(db))
        *count += db_number(row[1]);
    return true;
}

char **db_row(struct db *db)
{
    char **values = mysql_fetch_row(db->result);
    struct uuid_row *row = db->uuid_row;
    if (!values || !row)
        return values;
    const unsigned long *lengths = mysql_fetch_lengths(db->result);
    for (unsigned i = 0; i < mysql_num_fields(db->result); i++) {
        bool converts = lengths[i] == UUID_BYTES && is_binary_uuid(db, i);
        if (converts)
            row->uuids[i] = uuid_of_bytes(values[i]);
        row->values[i] = converts ? row->uuids[i].text : values[i];
        row->lengths[i] = converts ? UUID_LENGTH : lengths[i];
    }
    return row->values;
}

const unsigned long *db_row_lengths(const struct db *db)
{
    return db->uuid_row ? db->uuid_row->lengths : mysql_fetch_lengths(db->result);
}

const char *db_row_field(const struct db *db, char **row, const char *name)
{
    for (unsigned i = 0; i < mysql_num_fields(db->result); i++)
        if (strcmp(mysql_fetch_field_direct(db->result, i)->name, name) == 0 && row[i])
            return row[i];
    return "";
}

void db_rewind(struct db *db)
{
    mysql_data_seek(db->result, 0);
}

int64_t db_number(const char *value)
{
    int64_t number = value ? strtoll(value, NULL, 10) : 0;
    return MAX(number, 0);
}

bool db_begin(struct db *db, const char *sql, struct error *error)
{
    db->in_transaction = db_run_text(db, sql, error);
    return db->in_transaction;
}

bool db_commit_transaction(struct db *db, struct error *error)
{
    /* The server may have become read-only while the transaction waited for a lock. */
    bool long_ago = clock_steady_ms() - db->checked_ms > LONG_TRANSACTION_MS;
    if ((long_ago && !db_require_writable(db, error)) || !db_run_text(db, "COMMIT", error))
        return false;
    db->in_transaction = false;
    return true;
}

void db_rollback(struct db *db)
{
    struct error unused;
    if (db->in_transaction && !db_run_text(db, "ROLLBACK", &unused))
        db_disconnect(db);
    db->in_transaction = false;
}
