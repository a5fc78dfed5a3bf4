#include "leader/checkpoint_row.h"

#include "mysql/errors.h"
#include "mysql/sql.h"

static bool select_row(struct db *db, const char *lock, struct checkpoint *checkpoint,
                       struct error *error)
{
    *checkpoint = (struct checkpoint){0};
    sql_add(db_statement(db),
            "SELECT term, epoch, position FROM likesync_checkpoint WHERE stream = %s",
            db->config->stream);
    text_add(&db->sql, lock);
    if (!db_run(db, error))
        return db->code == DB_NO_SUCH_TABLE;
    char **row = db_row(db);
    if (!row)
        return true;
    checkpoint->term = db_number(row[0]);
    checkpoint->epoch = epoch_of(row[1]);
    return entry_id_parse(row[2], &checkpoint->position) ||
           FAIL(error, ERROR_INPUT, "likesync_checkpoint.position is no entry id: who changed it?");
}

bool db_read_checkpoint(struct db *db, struct checkpoint *checkpoint, struct error *error)
{
    return select_row(db, "", checkpoint, error);
}

bool db_begin_snapshot(struct db *db, struct checkpoint *checkpoint, struct error *error)
{
    return db_begin(db, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY", error) &&
           select_row(db, "", checkpoint, error);
}

bool db_lock_checkpoint(struct db *db, struct checkpoint *checkpoint, struct error *error)
{
    return db_begin(db, "START TRANSACTION", error) &&
           select_row(db, " FOR UPDATE", checkpoint, error);
}

bool db_hold_checkpoint(struct db *db, const struct checkpoint *ours, struct error *error)
{
    struct checkpoint found;
    return db_lock_checkpoint(db, &found, error) && checkpoint_check(&found, ours, error);
}

bool db_commit_checkpoint(struct db *db, const struct checkpoint *found,
                          const struct checkpoint *next, struct error *error)
{
    /* With no row there was nothing to lock. Of two first leaders, one fails on the primary key. */
    bool first = !found->epoch.text[0];
    struct text *sql = db_statement(db);
    sql_add(sql, first ? "INSERT INTO" : "UPDATE");
    sql_add(sql, " likesync_checkpoint SET term = %d, epoch = %s, position = %s", next->term,
            next->epoch.text, entry_id_format(next->position).text);
    sql_add(sql, first ? ", stream = %s" : " WHERE stream = %s", db->config->stream);
    if (db_run(db, error))
        return db_commit_transaction(db, error);
    return db->code == DB_NO_SUCH_TABLE && FAIL_WITHIN(error, "run `likesync init`");
}
