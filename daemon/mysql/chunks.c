#include "mysql/chunks.h"

/* The statement for the chunk of this start and size. */
struct step {
    size_t start, size;
    struct text sql;
};

/* Does nothing if the step has that chunk already. */
static void prepare(struct step *step, const struct chunks *chunks, size_t start, size_t size)
{
    if (step->start == start && step->size == size)
        return;
    struct list chunk = list_slice(chunks->items, start, size);
    step->start = start;
    step->size = size;
    text_clear(&step->sql);
    if (chunk.count > 0)
        chunks->build(&step->sql, chunks->relation, &chunk);
}

static bool run_steps(struct db *db, const struct chunks *chunks, struct step *step,
                      struct error *error)
{
    size_t size = chunks->most;
    for (size_t start = 0; start < chunks->items->count;) {
        prepare(step, chunks, start, size);
        struct list chunk = list_slice(chunks->items, start, size);
        size_t next_size = MIN(2 * size, chunks->most);
        bool too_long = step->sql.length > db->statement_max && chunk.count > 1;
        text_add_span(db_statement(db), (struct span){step->sql.bytes, step->sql.length});
        bool ran = !too_long && db_start(db, error);
        if (ran) {
            prepare(step, chunks, start + chunk.count, next_size); /* while the server works */
            ran = db_await(db, error);
        }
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
        size = ran ? next_size : 1;
    }
    return true;
}

bool db_run_chunks(struct db *db, const struct chunks *chunks, struct error *error)
{
    if (chunks->items->count == 0)
        return true;
    struct step step = {0};
    bool ok = db_connect(db, error) && run_steps(db, chunks, &step, error);
    text_free(&step.sql);
    return ok;
}
