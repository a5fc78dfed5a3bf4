#include "mysql/adoption.h"

#include "mysql/query.h"
#include "mysql/sql.h"

bool db_read_adoption(struct db *db, const struct view *view, enum adoption *adoption,
                      struct error *error)
{
    sql_add(db_statement(db),
            "SELECT adopted FROM likesync_view WHERE stream = %s AND pattern = %s",
            db->config->stream, view->pattern);
    if (!db_run(db, error))
        return false;
    MYSQL_ROW row = db_row(db);
    *adoption = !row ? ADOPTION_UNKNOWN : db_number(row[0]) ? ADOPTION_DONE : ADOPTION_HELD;
    return true;
}

bool db_write_adoption(struct db *db, const struct view *view, bool adopted, struct error *error)
{
    sql_add(db_statement(db),
            "INSERT INTO likesync_view SET stream = %s, pattern = %s, adopted = %d "
            "ON DUPLICATE KEY UPDATE adopted = %d",
            db->config->stream, view->pattern, (int64_t)adopted, (int64_t)adopted);
    return db_run(db, error);
}
