#include "mysql/chunks.h"

bool db_run_chunks(struct db *db, const struct chunks *chunks, struct error *error)
{
    if (chunks->items->count > 0 && !db_connect(db, error))
        return false;
    size_t size = chunks->most;
    for (size_t start = 0; start < chunks->items->count;) {
        struct list chunk = list_slice(chunks->items, start, size);
        chunks->build(db_statement(db), chunks->relation, &chunk);
        bool too_long = db->sql.length > db->statement_max && chunk.count > 1;
        bool ran = !too_long && db_run(db, error);
        if (!ran && !too_long && (error->kind != ERROR_REFUSED || !chunks->refused))
            return false;
        if (!ran && chunk.count > 1) {
            size = chunk.count / 2;
            continue;
        }
        if (ran ? chunks->done && !chunks->done(db, chunks, &chunk, error)
                : !chunks->refused(db, chunks, chunk.items[0], error))
            return false;
        start += chunk.count;
        size = ran ? MIN(2 * size, chunks->most) : 1;
    }
    return true;
}
