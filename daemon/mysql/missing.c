#include "mysql/missing.h"

#include "mysql/counters.h"
#include "mysql/query.h"
#include "mysql/rows.h"

bool db_find_missing_rows(struct db *db, struct batch *batch, bool revives, struct error *error)
{
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        struct part *part = &batch->parts[i];
        if (!db_look_at_rows(db, batch, part, error))
            return false;
        for (size_t j = 0; !revives && j < part->changes.count; j++) {
            struct change *change = part->changes.items[j];
            if (change->pair.rows > 0 && change_inserts(change))
                batch_set_aside(batch, change, true, "its row is switched off");
        }
    }
    return true;
}

static void mark_recounts(struct part *part)
{
    for (size_t i = 0; i < part->targets.count; i++) {
        struct target *target = part->targets.items[i];
        for (size_t j = 0; j < target->changes.count; j++)
            target->recount = target->recount || change_inserts(target->changes.items[j]);
    }
}

bool db_add_missing_rows(struct db *db, struct batch *batch, struct error *error)
{
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        struct part *part = &batch->parts[i];
        /* Relations can share a row, which an earlier one may have added just now. */
        bool shares = i > 0 && part->relation->pairs.status.column.name;
        if ((shares && !db_look_at_rows(db, batch, part, error)) ||
            !db_write_rows(db, batch, part, error))
            return false;
        mark_recounts(part);
    }
    for (size_t i = 0; i < batch->model->relations.count; i++)
        if (!db_recount(db, batch, &batch->parts[i], error))
            return false;
    return db_commit_transaction(db, error);
}
