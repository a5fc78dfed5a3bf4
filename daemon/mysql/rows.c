#include "mysql/rows.h"

#include "mysql/classify.h"
#include "mysql/pieces.h"
#include "mysql/read.h"
#include "mysql/updates.h"

enum { PAIRS_PER_CLEAR = 500, ROWS_PER_INSERT = 2000, ROWS_PER_REVIVAL = 100 };

/* A wrong guess costs a batch's inserts, so it takes several batches' worth of evidence. */
enum { EVIDENCE_FACTOR = 4 };

static void set_aside_orphans(struct batch *batch, const struct part *part)
{
    struct text reason = {0};
    for (size_t i = 0; i < part->targets.count; i++) {
        const struct target *target = part->targets.items[i];
        for (size_t j = 0; !target->tally.exists && j < target->changes.count; j++) {
            text_clear(&reason);
            text_format(&reason, "there is no %s %s", part->relation->type->name, target->tally.id);
            batch_set_aside(batch, target->changes.items[j], true, text_string(&reason));
        }
    }
    text_free(&reason);
}

static bool look_at_targets(struct db *db, struct batch *batch, struct part *part,
                            struct error *error)
{
    bool locks = batch->careful && part->relation->targets.counter.name;
    if (!(locks ? db_lock_targets : db_read_targets)(db, part->relation, &part->targets,
                                                     &batch->arena, error))
        return false;
    set_aside_orphans(batch, part);
    return true;
}

bool db_look_at_rows(struct db *db, struct batch *batch, struct part *part, struct error *error)
{
    return look_at_targets(db, batch, part, error) &&
           db_read_pairs(db, part->relation, &part->changes, error);
}

static bool fail_overtaken(const struct relation *relation, struct error *error)
{
    return FAIL(error, ERROR_CONFLICT, "someone else is changing the same rows of %s",
                relation->pairs.name);
}

/* A counter may move only for a row that we ourselves changed. */
static bool check_changed(struct db *db, const struct pieces *pieces, const struct list *piece,
                          struct error *error)
{
    return db->affected >= piece->count || fail_overtaken(pieces->relation, error);
}

static bool clear_refused(struct db *db, const struct pieces *pieces, void *change,
                          struct error *error)
{
    (void)db;
    batch_set_aside(pieces->context, change, false, error->text);
    return true;
}

/* A duplicate may be of this very pair, if that came after our look. */
static bool check_not_overtaken(struct db *db, const struct relation *relation,
                                const struct change *change, struct error *error)
{
    struct pair pair = change->pair;
    void *item = &pair;
    int expected = relation->pairs.status.column.name ? pair.rows : 0;
    return db->code != DB_DUPLICATE_KEY ||
           (db_read_pairs(db, relation, &(struct list){&item, .count = 1}, error) &&
            (pair.rows == expected || fail_overtaken(relation, error)));
}

/* The fault may lie in the event's time, so the pair's next add gets a try of its own, as it would
 * in a batch of its own. */
static bool add_refused(struct db *db, const struct pieces *pieces, void *change,
                        struct error *error)
{
    do {
        struct error refusal = *error;
        if (error->kind != ERROR_REFUSED ||
            !check_not_overtaken(db, pieces->relation, change, error))
            return false;
        batch_set_aside_first_add(pieces->context, change, refusal.text);
        if (!change_inserts(change))
            return true;
        pieces->build(db_statement(db), pieces->relation, &(struct list){&change, .count = 1});
    } while (!db_run(db, error));
    return true;
}

/* How a change gets its row. */
enum step { STEP_CLEAR, STEP_INSERT, STEP_REVIVE, STEP_REVIVE_ONE_OF_MANY, STEPS };

static bool takes_step(const struct pair_table *table, const struct change *change, enum step step)
{
    if (step == STEP_CLEAR)
        return change_deletes(change);
    int rows = table->status.column.name ? change->pair.rows : 0;
    return change_inserts(change) && step == (rows == 0   ? STEP_INSERT
                                              : rows == 1 ? STEP_REVIVE
                                                          : STEP_REVIVE_ONE_OF_MANY);
}

static bool write_rows(struct db *db, struct batch *batch, struct part *part, bool guessed,
                       struct error *error)
{
    static const struct pieces steps[] = {
        [STEP_CLEAR] = {.most = PAIRS_PER_CLEAR, .build = sql_clear_pairs},
        [STEP_INSERT] = {.most = ROWS_PER_INSERT, .build = sql_insert_pairs},
        [STEP_REVIVE] = {.most = ROWS_PER_REVIVAL, .build = sql_revive_pairs},
        [STEP_REVIVE_ONE_OF_MANY] = {.most = 1, .build = sql_revive_pairs},
    };
    bool ok = true;
    for (enum step step = 0; ok && step < STEPS; step++) {
        struct list changes = {0};
        for (size_t i = 0; i < part->changes.count; i++)
            if (takes_step(&part->relation->pairs, part->changes.items[i], step))
                list_append(&changes, part->changes.items[i]);
        struct pieces statement = steps[step];
        statement.relation = part->relation;
        statement.items = &changes;
        statement.context = batch;
        statement.done = check_changed;
        statement.refused = guessed ? NULL : step == STEP_CLEAR ? clear_refused : add_refused;
        ok = db_run_pieces(db, &statement, error);
        list_release(&changes);
    }
    return ok;
}

bool db_write_rows(struct db *db, struct batch *batch, struct part *part, struct error *error)
{
    return write_rows(db, batch, part, false, error);
}

static bool guess_and_write(struct db *db, struct batch *batch, struct part *part,
                            struct error *error)
{
    struct list doubtful = {0};
    bool ok = look_at_targets(db, batch, part, error);
    for (size_t i = 0; i < part->changes.count; i++) {
        struct change *change = part->changes.items[i];
        change->pair = (struct pair){change->pair.id, change->pair.user};
        if (!change_looks_new(change))
            list_append(&doubtful, change);
    }
    ok = ok && db_read_pairs(db, part->relation, &doubtful, error) &&
         write_rows(db, batch, part, true, error);
    list_release(&doubtful);
    if (!ok && error->kind == ERROR_REFUSED) {
        db->new_pairs = 0;
        batch->guessed_wrong = true;
        error->kind = ERROR_CONFLICT;
    }
    return ok;
}

bool db_store_rows(struct db *db, struct batch *batch, struct part *part, struct error *error)
{
    const struct pair_table *table = &part->relation->pairs;
    bool can_guess = table->unique && !table->status.column.name && !batch->repeated;
    if (can_guess && !batch->guessed_wrong &&
        db->new_pairs >= EVIDENCE_FACTOR * part->changes.count)
        return guess_and_write(db, batch, part, error);
    if (!db_look_at_rows(db, batch, part, error))
        return false;
    for (size_t i = 0; can_guess && i < part->changes.count; i++) {
        const struct change *change = part->changes.items[i];
        if (change_looks_new(change))
            db->new_pairs = change->pair.holds ? 0 : db->new_pairs + 1;
    }
    return db_write_rows(db, batch, part, error);
}
