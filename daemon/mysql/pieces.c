#include "mysql/pieces.h"

bool db_run_pieces(struct db *db, const struct pieces *pieces, struct error *error)
{
    if (pieces->items->count > 0 && !db_connect(db, error))
        return false;
    size_t size = pieces->most;
    for (size_t start = 0; start < pieces->items->count;) {
        struct list piece = list_slice(pieces->items, start, size);
        pieces->build(db_statement(db), pieces->relation, &piece);
        bool too_long = db->sql.length > db->statement_max && piece.count > 1;
        bool ran = !too_long && db_run(db, error);
        if (!ran && !too_long && (error->kind != ERROR_REFUSED || !pieces->refused))
            return false;
        if (!ran && piece.count > 1) {
            size = piece.count / 2;
            continue;
        }
        if (ran ? pieces->done && !pieces->done(db, pieces, &piece, error)
                : !pieces->refused(db, pieces, piece.items[0], error))
            return false;
        start += piece.count;
        size = MIN(2 * size, pieces->most);
    }
    return true;
}
