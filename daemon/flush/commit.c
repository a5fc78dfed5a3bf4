#include "flush/commit.h"

#include "base/fault.h"
#include "flush/dead_letters.h"
#include "leader/checkpoint_row.h"
#include "login/login.h"

static bool write_rows(struct db *db, struct batch *batch, struct error *error)
{
    batch->lock_targets = batch->lock_targets || db->met_trigger;
    for (size_t i = 0; i < batch->model->relations.count; i++)
        if (!db_store_rows(db, batch, &batch->relations[i], error))
            return false;
    return db_store_tickets(db, batch, error);
}

static bool move_counters(struct db *db, struct batch *batch, struct error *error)
{
    for (size_t i = 0; i < batch->model->relations.count; i++)
        if (!db_move_counters(db, batch, &batch->relations[i], error))
            return false;
    return true;
}

static bool carry_out_orders(struct db *db, struct batch *batch, struct error *error)
{
    if (batch->admin_commands.count == 0 && !batch->repeated)
        return true;
    for (size_t i = 0; i < batch->admin_commands.count; i++)
        if (!db_remove_rows(db, batch, batch->admin_commands.items[i], error))
            return false;
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        struct relation_batch *part = &batch->relations[i];
        if (!db_recount(db, batch, part, error) ||
            !db_read_counts(db, part->relation, &part->targets, &batch->arena, error))
            return false;
    }
    return true;
}

bool db_begin_commit(struct db *db, const struct checkpoint *checkpoint, struct batch *batch,
                     struct error *error)
{
    fault_point("before-transaction");
    if (db_hold_checkpoint(db, checkpoint, error) && write_rows(db, batch, error))
        return true;
    db_rollback(db);
    return false;
}

bool db_finish_commit(struct db *db, struct checkpoint *checkpoint, struct batch *batch,
                      struct error *error)
{
    struct checkpoint next = *checkpoint;
    next.position = batch->repeated ? checkpoint->position : batch->last;
    bool ok = move_counters(db, batch, error) && carry_out_orders(db, batch, error) &&
              db_write_dead_letters(db, checkpoint, batch, error);
    if (ok) {
        fault_point("before-commit");
        ok = db_commit_checkpoint(db, checkpoint, &next, error);
    }
    if (!ok) {
        db_rollback(db);
        return false;
    }
    checkpoint->position = next.position; /* A relay may be reading the rest. */
    batch->knows_count_changes = batch->admin_commands.count == 0;
    batch_apply(batch);
    return true;
}

bool db_read_committed_batch(struct db *db, const struct checkpoint *checkpoint,
                             struct batch *batch, struct error *error)
{
    bool ok = db_hold_checkpoint(db, checkpoint, error) &&
              db_read_tickets(db, &batch->tickets, &batch->arena, error);
    for (size_t i = 0; ok && i < batch->model->relations.count; i++) {
        struct relation_batch *part = &batch->relations[i];
        ok = db_read_pairs(db, part->relation, &part->changes, error) &&
             db_read_counts(db, part->relation, &part->targets, &batch->arena, error);
    }
    db_rollback(db);
    return ok;
}
