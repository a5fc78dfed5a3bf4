#include "mysql/adoption.h"

#include "mysql/query.h"
#include "mysql/sql.h"

enum adoption adoption_after(enum adoption recorded, bool adopted)
{
    if (!adopted)
        return ADOPTION_HELD;
    return recorded == ADOPTION_IMPORTED ? ADOPTION_IMPORTED : ADOPTION_EMPTY;
}

bool db_read_adoption(struct db *db, const struct view *view, enum adoption *adoption,
                      struct error *error)
{
    sql_add(db_statement(db),
            "SELECT adoption + 0 FROM likesync_view WHERE stream = %s AND pattern = %s",
            db->config->stream, view->pattern);
    if (!db_run(db, error))
        return false;
    char **row = db_row(db);
    *adoption = row ? (enum adoption)db_number(row[0]) : ADOPTION_UNKNOWN;
    return true;
}

bool db_write_adoption(struct db *db, const struct view *view, enum adoption adoption,
                       struct error *error)
{
    sql_add(db_statement(db),
            "INSERT INTO likesync_view SET stream = %s, pattern = %s, adoption = %d "
            "ON DUPLICATE KEY UPDATE adoption = %d",
            db->config->stream, view->pattern, (int64_t)adoption, (int64_t)adoption);
    return db_run(db, error);
}
