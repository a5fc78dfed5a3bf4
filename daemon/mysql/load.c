#include "mysql/load.h"

#include "base/clock.h"
#include "mysql/sql.h"

#include <errmsg.h>
#include <mysql.h>
#include <string.h>

#define PAUSE_MS MINUTE_MS /* after a load that was undone or has failed */

struct running_load {
    const struct load_rows *rows;
    size_t written;   /* rows */
    struct text text; /* the last of those */
    size_t sent;      /* bytes of that text */
};

static int open_rows(void **load, const char *file_name, void *db)
{
    (void)file_name;
    *load = ((struct db *)db)->load;
    return *load == NULL;
}

static int read_rows(void *context, char *buffer, unsigned room)
{
    struct running_load *load = context;
    if (load->sent == load->text.length && load->written < load->rows->count) {
        text_clear(&load->text);
        load->sent = 0;
        load->written += load->rows->write(load->rows->context, load->written, &load->text);
    }
    size_t length = MIN(room, load->text.length - load->sent);
    memcpy(buffer, load->text.bytes + load->sent, length);
    load->sent += length;
    return (int)length;
}

static void close_rows(void *load)
{
    (void)load;
}

static int describe_failure(void *load, char *message, unsigned room)
{
    (void)load;
    snprintf(message, room, "the server has asked for a file");
    return CR_UNKNOWN_ERROR;
}

void db_set_load_handler(struct db *db)
{
    mysql_options(db->handle, MYSQL_OPT_LOCAL_INFILE, &(unsigned){1});
    mysql_set_local_infile_handler(db->handle, open_rows, read_rows, close_rows, describe_failure,
                                   db);
}

bool db_can_load(const struct db *db)
{
    return db->allows_load && db->in_transaction && clock_steady_ms() >= db->load_after_ms;
}

void sql_begin_load(struct text *sql, const char *table)
{
    sql_add(sql,
            "LOAD DATA LOCAL INFILE 'likesync' INTO TABLE %n CHARACTER SET ascii "
            "FIELDS TERMINATED BY ',' ESCAPED BY '' LINES TERMINATED BY ';' ",
            table);
}

bool db_load(struct db *db, const struct load_rows *rows, bool *loaded, struct error *error)
{
    struct running_load load = {rows};
    db->load = &load;
    bool ran = db_run_text(db, "SAVEPOINT likesync_load", error) && db_run(db, error);
    db->load = NULL;
    text_free(&load.text);
    *loaded = ran && db->affected == rows->count && mysql_warning_count(db->handle) == 0;
    if (*loaded)
        return true;
    db->load_after_ms = clock_steady_ms() + PAUSE_MS;
    if (ran || error->kind == ERROR_REFUSED)
        return db_run_text(db, "ROLLBACK TO SAVEPOINT likesync_load", error);
    /* The next try meets any lasting cause with an INSERT, which can be repeated to await a lock.
     */
    db->code = 0;
    error->kind = ERROR_CONFLICT;
    return false;
}
