#include "mysql/rows.h"

#include "mysql/classify.h"
#include "mysql/pieces.h"
#include "mysql/read.h"
#include "mysql/statements.h"

enum { PAIRS_PER_DELETE = 500, ROWS_PER_INSERT = 5000 };

static bool set_aside_orphans(struct db *db, struct batch *batch, struct part *part,
                              struct error *error)
{
    const struct relation *relation = part->relation;
    if (!db_read_targets(db, relation, &part->targets, &batch->arena, error))
        return false;
    struct text reason = {0};
    for (size_t i = 0; i < part->targets.count; i++) {
        const struct target *target = part->targets.items[i];
        for (size_t j = 0; !target->tally.exists && j < target->changes.count; j++) {
            text_clear(&reason);
            text_format(&reason, "there is no %s %s", relation->type->name, target->tally.id);
            batch_set_aside(batch, target->changes.items[j], true, text_string(&reason));
        }
    }
    text_free(&reason);
    return true;
}

static bool fail_overtaken(const struct relation *relation, struct error *error)
{
    return FAIL(error, ERROR_CONFLICT, "someone else is changing the same rows of %s",
                relation->pairs.name);
}

/* A counter may move only for a row that we ourselves removed. */
static bool check_deleted(struct db *db, const struct pieces *pieces, const struct list *piece,
                          struct error *error)
{
    return db->affected >= piece->count || fail_overtaken(pieces->relation, error);
}

static bool delete_refused(struct db *db, const struct pieces *pieces, void *change,
                           struct error *error)
{
    (void)db;
    batch_set_aside(pieces->context, change, false, error->text);
    return true;
}

static bool insert_refused(struct db *db, const struct pieces *pieces, void *change,
                           struct error *error)
{
    struct error refusal = *error;
    if (db->code == DB_DUPLICATE_KEY) { /* of this very pair, if it came after our look */
        struct pair pair = ((const struct change *)change)->pair;
        void *item = &pair;
        if (!db_read_pairs(db, pieces->relation, &(struct list){&item, .count = 1}, error))
            return false;
        if (pair.holds)
            return fail_overtaken(pieces->relation, error);
    }
    batch_set_aside(pieces->context, change, true, refusal.text);
    return true;
}

/* Runs the statement for the part's changes that `need` it. */
static bool run_for(struct db *db, const struct part *part, bool (*need)(const struct change *),
                    struct pieces statement, struct error *error)
{
    struct list changes = {0};
    for (size_t i = 0; i < part->changes.count; i++)
        if (need(part->changes.items[i]))
            list_append(&changes, part->changes.items[i]);
    statement.relation = part->relation;
    statement.items = &changes;
    bool ok = db_run_pieces(db, &statement, error);
    list_release(&changes);
    return ok;
}

bool db_write_rows(struct db *db, struct batch *batch, struct part *part, struct error *error)
{
    struct pieces delete = {.most = PAIRS_PER_DELETE,
                            .context = batch,
                            .build = sql_delete_pairs,
                            .done = check_deleted,
                            .refused = delete_refused};
    struct pieces insert = {.most = ROWS_PER_INSERT,
                            .context = batch,
                            .build = sql_insert_pairs,
                            .refused = insert_refused};
    return set_aside_orphans(db, batch, part, error) &&
           db_read_pairs(db, part->relation, &part->changes, error) &&
           run_for(db, part, change_deletes, delete, error) &&
           run_for(db, part, change_inserts, insert, error);
}
