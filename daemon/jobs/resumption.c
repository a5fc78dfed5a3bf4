#include "jobs/resumption.h"

#include "mysql/checkpoint.h"
#include "redis/halt.h"
#include "redis/leader.h"

void resumption_free(struct resumption *resumption)
{
    text_free(&resumption->gap);
    text_free(&resumption->forgets.names);
}

/* What MySQL and Redis hold, before the resume. */
struct outset {
    struct checkpoint found;
    struct standing standing;
    struct entry_id after; /* The entries after this one are stored again. */
};

static bool read_outset(struct redis *redis, struct db *db, struct outset *outset,
                        struct error *error)
{
    if (!db_read_checkpoint(db, &outset->found, error) ||
        !redis_read_standing(redis, &outset->found, &outset->standing, error))
        return false;
    /* A checkpoint that has not gone back may be newer than the dump. To skip all that came before
     * an entry that someone deleted could then lose far more than that one. */
    struct standing standing = outset->standing;
    if (history_compare(&outset->found, &standing) == HISTORY_SHARED)
        standing.deleted = (struct entry_id){0};
    return retained_find_start(redis, &outset->found, &standing, &outset->after, error);
}

static bool check_gap(const struct outset *outset, struct resumption *resumption,
                      struct error *error)
{
    return retained_check_gap(&outset->found, &outset->standing, resumption->accept_gap,
                              &resumption->gap, error);
}

bool resume_begin(struct redis *redis, struct db *db, struct resumption *resumption,
                  struct error *error)
{
    struct outset outset;
    if (!read_outset(redis, db, &outset, error) || !check_gap(&outset, resumption, error))
        return false;
    struct recovery recovery = {.rehold = resumption->gap.length > 0};
    if (resumption->undo_forget)
        recovery.undone_to = outset.standing.settling;
    return redis_resume(redis, outset.after, recovery, error);
}

struct preview {
    struct resumption *resumption;
    struct outset outset;
};

/* A forget that has not been carried out yet cannot be undone. */
static bool count_batch(void *context, struct batch *batch, struct error *error)
{
    (void)error;
    const struct preview *preview = context;
    const struct standing *standing = &preview->outset.standing;
    struct resumption *resumption = preview->resumption;
    if (resumption->events == 0)
        resumption->since_ms = (int64_t)batch->first.ms;
    resumption->events += (int64_t)(batch->entry_count - batch->order_count);
    retained_list_forgets(batch, standing->undone_to,
                          resumption->undo_forget ? standing->settling : ENTRY_ID_END,
                          &resumption->forgets);
    return true;
}

bool resume_preview(struct redis *redis, struct db *db, struct resumption *resumption,
                    struct error *error)
{
    struct preview preview = {resumption};
    struct outset *outset = &preview.outset;
    return read_outset(redis, db, outset, error) &&
           retained_read(redis, &outset->after, count_batch, &preview, error) &&
           check_gap(outset, resumption, error);
}
