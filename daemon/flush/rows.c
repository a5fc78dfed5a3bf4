/* The step of a commit that inserts, deletes and reactivates a relation's rows. Events that MySQL
 * refuses become dead letters. The sql_ functions take a sorted list that is not empty. */
#include "base/clock.h"
#include "flush/commit.h"
#include "mysql/errors.h"
#include "mysql/sql.h"
#include "tables/bind.h"
#include "tables/clauses.h"
#include "tables/read.h"

#include <string.h>

enum { PAIRS_PER_CLEAR = 500, ROWS_PER_INSERT = 2000, ROWS_PER_REACTIVATION = 100 };

/* Wrongly guessing that pairs are new wastes a batch's inserts. So after a wrong guess, this many
 * batches' worth of pairs must be new before the next guess. */
enum { EVIDENCE_FACTOR = 4 };

/* The statements that write rows, in the order in which they run. */
enum step { STEP_CLEAR, STEP_INSERT, STEP_REACTIVATE, STEP_REACTIVATE_DUPLICATE, STEPS };

void sql_clear_pairs(struct text *sql, const struct relation *relation, const struct list *pairs)
{
    const struct pair_table *table = &relation->pairs;
    if (table->status.column.name) {
        sql_add(sql, "UPDATE ");
        sql_add_pair_tables(sql, table, pairs);
        sql_add(sql, " SET ");
        sql_add_status(sql, &table->status, false);
        sql_add_where_pairs(sql, table, pairs);
    } else {
        sql_add(sql, sql_should_join(table, pairs) ? "DELETE %n" : "DELETE", table->name);
        sql_add_from_pairs(sql, table, pairs);
    }
    sql_add_active_rows(sql, table);
    sql_add(sql, "TRUE");
}

/* Writes 20240131235959.999, which the server reads faster than '2024-01-31 23:59:59.999'. */
static void add_datetime_as_number(struct text *sql, int64_t at_ms)
{
    struct timestamp stamp = timestamp_of(at_ms);
    size_t length = 0;
    for (const char *c = stamp.text; *c; c++)
        if (*c != '-' && *c != ' ' && *c != ':')
            stamp.text[length++] = *c;
    text_add_span(sql, (struct span){stamp.text, length});
}

/* A time from a dump that sets no time zone is local: for a TIMESTAMP, in the server's zone. */
static void add_time(struct text *sql, const struct time_column *time, const struct event *event)
{
    int64_t at_ms = event->at_ms / time->step_ms * time->step_ms;
    if (event_details(event)->at_is_null && time->name == event->relation->pairs.time.name)
        sql_add(sql, "NULL");
    else if (time->kind == TIME_DATETIME && !time->zone)
        add_datetime_as_number(sql, at_ms);
    else if (!event_details(event)->at_is_local)
        sql_add_time_value(sql, time, at_ms);
    else
        sql_add(sql,
                time->kind == TIME_TIMESTAMP ? "CONVERT_TZ(%s,@@GLOBAL.time_zone,@@time_zone)"
                                             : "%s",
                timestamp_of(at_ms).text);
}

static void add_constant_names(struct text *sql, const struct list *constants)
{
    for (size_t i = 0; i < constants->count; i++)
        sql_add(sql, ", %n", ((const struct constant *)constants->items[i])->column.name);
}

static void add_constant_values(struct text *sql, const struct list *constants)
{
    for (size_t i = 0; i < constants->count; i++) {
        const struct constant *constant = constants->items[i];
        sql_add(sql, ",%v", &constant->column, constant->value);
    }
}

static void add_extra(struct text *sql, const struct extra *extra, const struct event *event)
{
    static const char *const keys[] = {
        [EXTRA_SHORT_KEY] = "UUID_SHORT()&9223372036854775807",
        [EXTRA_HEX_KEY] = "REPLACE(UUID(),'-','')",
        [EXTRA_UUID_KEY] = "UUID()",
        [EXTRA_BINARY_KEY] = "UNHEX(REPLACE(UUID(),'-',''))",
    };
    sql_add(sql, ",");
    if (extra->kind == EXTRA_VALUE)
        sql_add(sql, "%v", &extra->column, extra->value);
    else if (extra->kind == EXTRA_TIME)
        add_time(sql, &extra->time, event);
    else
        text_add(sql, keys[extra->kind]);
}

static void add_row(struct text *sql, const struct pair_table *table, const struct change *change)
{
    const struct status *status = &table->status;
    const struct replay_details *details = event_details(change->add);
    struct id id = id_with_capitals(change->pair.id, details->id_capitals);
    struct id user = id_with_capitals(change->pair.user, details->user_capitals);
    sql_add(sql, "(%v,%v", &table->target, id.text, &table->user, user.text);
    if (table->time.name) {
        sql_add(sql, ",");
        add_time(sql, &table->time, change->add);
    }
    if (status->column.name)
        sql_add(sql, status->is_time ? ",NULL" : ",%v", &status->column, status->on);
    add_constant_values(sql, &table->where);
    add_constant_values(sql, &table->insert);
    for (size_t i = 0; i < table->extras.count; i++)
        if (details->values && details->values[i])
            text_format(sql, ",%s", details->values[i]);
        else
            add_extra(sql, table->extras.items[i], change->add);
    sql_add(sql, ")");
}

/* Not INSERT IGNORE, which would hide truncation and broken foreign keys. */
void sql_insert_pairs(struct text *sql, const struct relation *relation, const struct list *changes)
{
    const struct pair_table *table = &relation->pairs;
    sql_add(sql, "INSERT INTO %n (%n, %n", table->name, table->target.name, table->user.name);
    sql_add(sql, table->time.name ? ", %n" : "", table->time.name);
    sql_add(sql, table->status.column.name ? ", %n" : "", table->status.column.name);
    add_constant_names(sql, &table->where);
    add_constant_names(sql, &table->insert);
    for (size_t i = 0; i < table->extras.count; i++)
        sql_add(sql, ", %n", ((const struct extra *)table->extras.items[i])->column.name);
    changes_prefetch(changes);
    for (size_t i = 0; i < changes->count; i++) {
        sql_add(sql, i > 0 ? "," : ") VALUES ");
        add_row(sql, table, changes->items[i]);
    }
}

/* Marks inactive rows active again. Given a single change, updates only one duplicate row. */
void sql_reactivate_pairs(struct text *sql, const struct relation *relation,
                          const struct list *changes)
{
    const struct pair_table *table = &relation->pairs;
    sql_add(sql, "UPDATE %n SET ", table->name);
    sql_add_status(sql, &table->status, true);
    if (table->time.name) {
        sql_add(sql, ", %n = CASE", table->time.name);
        for (size_t i = 0; i < changes->count; i++) {
            const struct change *change = changes->items[i];
            sql_add(sql, " WHEN %n=%v AND %n=%v THEN ", table->user.name, &table->user,
                    change->pair.user, table->target.name, &table->target, change->pair.id);
            add_time(sql, &table->time, change->add);
        }
        sql_add(sql, " END");
    }
    sql_add(sql, " WHERE ");
    sql_add_own_rows(sql, table);
    sql_add(sql, "(");
    sql_add_is_active(sql, &table->status);
    sql_add(sql, ") IS NOT TRUE AND ");
    sql_add_pairs(sql, table, changes);
    sql_add(sql, changes->count == 1 && !table->unique ? " LIMIT 1" : "");
}

static bool fail_concurrent_change(const struct relation *relation, struct error *error)
{
    return FAIL(error, ERROR_CONFLICT, "someone else is changing the same rows of %s",
                relation->pairs.name);
}

/* A counter may move only for a row that we ourselves changed. */
static bool check_changed(struct db *db, const struct chunks *chunks, const struct list *chunk,
                          struct error *error)
{
    return db->affected >= chunk->count || fail_concurrent_change(chunks->relation, error);
}

bool db_reject_change(const struct db *db, struct batch *batch, struct change *change, bool adds,
                      const struct error *refusal)
{
    refusals_note(batch, change_event(change, adds), db_refusal_cause(db->code, db->sqlstate),
                  refusal->text);
    batch_reject_change(batch, change, adds, refusal->text);
    return !refusals_exceed_max(batch);
}

static bool clear_refused(struct db *db, const struct chunks *chunks, void *change,
                          struct error *error)
{
    return db_reject_change(db, chunks->context, change, false, error);
}

/* A duplicate key may mean that someone else has inserted this pair since we read it. That is a
 * conflict to retry, and no fault of the event. */
static bool check_no_concurrent_insert(struct db *db, const struct relation *relation,
                                       const struct change *change, struct error *error)
{
    struct pair pair = change->pair;
    void *only = &pair;
    int expected = relation->pairs.status.column.name ? pair.rows : 0;
    return db_read_pairs(db, relation, &(struct list){&only, .count = 1}, error) &&
           (pair.rows == expected || fail_concurrent_change(relation, error));
}

/* Handles `change->add`, which MySQL has just refused for the reason in `error`. */
static bool handle_refused_add(struct db *db, struct batch *batch, struct change *change,
                               struct error *error)
{
    struct error refusal = *error;
    enum refusal_cause cause = db_refusal_cause(db->code, db->sqlstate);
    bool resolved = false;
    if (db->code == DB_DUPLICATE_KEY &&
        !(check_no_concurrent_insert(db, change->add->relation, change, error) &&
          db_resolve_exclusion(db, batch, change, &resolved, error)))
        return false;
    if (resolved)
        return true;
    refusals_note(batch, change->add, cause, refusal.text);
    batch_reject_event(batch, change, change->add, refusal.text);
    *error = refusal;
    return !refusals_exceed_max(batch);
}

/* MySQL may have refused only the event's time. So the pair's next add is tried too, as it would be
 * in a batch of its own. */
static bool add_refused(struct db *db, const struct chunks *chunks, void *refused,
                        struct error *error)
{
    struct change *change = refused;
    int rows = change->pair.rows; /* If it gains one, a later step reactivates that. */
    do {
        if (error->kind != ERROR_REFUSED || !handle_refused_add(db, chunks->context, change, error))
            return false;
        if (!change_inserts(change) || change->pair.rows != rows)
            return true;
        chunks->build(db_statement(db), chunks->relation, &(struct list){&refused, .count = 1});
    } while (!db_run(db, error));
    return true;
}

static bool takes_step(const struct pair_table *table, const struct change *change, enum step step)
{
    if (step == STEP_CLEAR)
        return change_deletes(change);
    int rows = table->status.column.name ? change->pair.rows : 0;
    return change_inserts(change) && step == (rows == 0   ? STEP_INSERT
                                              : rows == 1 ? STEP_REACTIVATE
                                                          : STEP_REACTIVATE_DUPLICATE);
}

static int compare_by_add(const void *a, const void *b)
{
    const struct change *left = *(void *const *)a;
    const struct change *right = *(void *const *)b;
    return entry_id_compare(left->add->entry, right->add->entry);
}

static bool run_step(struct db *db, struct batch *batch, struct relation_batch *relation_batch,
                     enum step step, struct error *error)
{
    static const struct chunks steps[] = {
        [STEP_CLEAR] = {.most = PAIRS_PER_CLEAR, .build = sql_clear_pairs},
        [STEP_INSERT] = {.most = ROWS_PER_INSERT, .build = sql_insert_pairs},
        [STEP_REACTIVATE] = {.most = ROWS_PER_REACTIVATION, .build = sql_reactivate_pairs},
        [STEP_REACTIVATE_DUPLICATE] = {.most = 1, .build = sql_reactivate_pairs},
    };
    struct list changes = {0};
    for (size_t i = 0; i < relation_batch->changes.count; i++)
        if (takes_step(&relation_batch->relation->pairs, relation_batch->changes.items[i], step))
            list_append(&changes, relation_batch->changes.items[i]);
    if (step == STEP_INSERT && relation_batch->relation->pairs.row_id.name)
        list_sort(&changes, compare_by_add); /* Lists show the rows in the order of their ids. */
    size_t done = 0;
    bool ok = step != STEP_INSERT ||
              db_insert_in_bulk(db, relation_batch->relation, &changes, &done, error);
    struct list rest = list_slice(&changes, done, SIZE_MAX);
    struct chunks statement = steps[step];
    statement.relation = relation_batch->relation;
    statement.items = &rest;
    statement.context = batch;
    statement.done = check_changed;
    if (!relation_batch->guessed)
        statement.refused = step == STEP_CLEAR ? clear_refused : add_refused;
    ok = ok && db_run_chunks(db, &statement, error);
    list_release(&changes);
    if (!ok && relation_batch->guessed && error->kind == ERROR_REFUSED) {
        batch->hints.met_old_pair = batch->guessed_wrong = true;
        batch->hints.new_pairs = 0;
        error->kind = ERROR_CONFLICT;
    }
    return ok;
}

/* Reads the `row_id` of each pair that has just been added, which the settle needs as its score. */
static bool read_row_ids(struct db *db, const struct relation_batch *relation_batch,
                         struct error *error)
{
    const struct list *changes = &relation_batch->changes;
    struct arena arena = {0};
    struct list added = {0};
    struct list copies = {0}; /* A change's own pair must stay as it was before the batch. */
    for (size_t i = 0; i < changes->count; i++) {
        if (!change_inserts(changes->items[i]))
            continue;
        struct pair *copy = arena_new(&arena, sizeof *copy);
        *copy = *(struct pair *)changes->items[i];
        list_append_in(&arena, &added, changes->items[i]);
        list_append_in(&arena, &copies, copy);
    }
    bool ok = db_read_pairs(db, relation_batch->relation, &copies, error);
    for (size_t i = 0; ok && i < added.count; i++)
        ((struct pair *)added.items[i])->row_id = ((struct pair *)copies.items[i])->row_id;
    arena_free(&arena);
    return ok;
}

static bool add_rows(struct db *db, struct batch *batch, struct relation_batch *relation_batch,
                     struct error *error)
{
    for (enum step step = STEP_INSERT; step < STEPS; step++)
        if (!run_step(db, batch, relation_batch, step, error))
            return false;
    return !relation_batch->relation->pairs.row_id.name || read_row_ids(db, relation_batch, error);
}

bool db_write_rows(struct db *db, struct batch *batch, struct relation_batch *relation_batch,
                   struct error *error)
{
    return run_step(db, batch, relation_batch, STEP_CLEAR, error) &&
           add_rows(db, batch, relation_batch, error);
}

/* Reads only the pairs that do not look new, and assumes that the others have no row. */
static bool guess_rows(struct db *db, struct batch *batch, struct relation_batch *relation_batch,
                       struct error *error)
{
    struct list to_read = {0};
    bool ok = db_look_at_targets(db, batch, relation_batch, error);
    for (size_t i = 0; i < relation_batch->changes.count; i++) {
        struct change *change = relation_batch->changes.items[i];
        change->pair = (struct pair){change->pair.id, change->pair.user};
        if (!change_looks_new(change))
            list_append(&to_read, change);
    }
    ok = ok && db_read_pairs(db, relation_batch->relation, &to_read, error);
    list_release(&to_read);
    return ok;
}

static bool read_or_guess_rows(struct db *db, struct batch *batch,
                               struct relation_batch *relation_batch, struct error *error)
{
    const struct pair_table *table = &relation_batch->relation->pairs;
    struct commit_hints *hints = &batch->hints;
    bool can_guess = table->unique && !table->status.column.name && !batch->repeated &&
                     !relation_is_exclusive(batch->model, relation_batch->relation);
    relation_batch->guessed = can_guess && !batch->guessed_wrong &&
                              (!hints->met_old_pair ||
                               hints->new_pairs >= EVIDENCE_FACTOR * relation_batch->changes.count);
    if (relation_batch->guessed)
        return guess_rows(db, batch, relation_batch, error);
    if (!db_look_at_rows(db, batch, relation_batch, error))
        return false;
    for (size_t i = 0; can_guess && i < relation_batch->changes.count; i++) {
        const struct change *change = relation_batch->changes.items[i];
        if (change_looks_new(change))
            hints->new_pairs = change->pair.active ? 0 : hints->new_pairs + 1;
    }
    return true;
}

/* Relations with a status column can share a row, which an earlier one may have inserted just
 * now. */
static bool find_shared_rows(struct db *db, const struct batch *batch,
                             const struct relation_batch *relation_batch, struct error *error)
{
    const struct relation *relation = relation_batch->relation;
    bool shares = false;
    for (size_t i = 0; relation->pairs.status.column.name && i < relation->index; i++)
        shares =
            shares || strcmp(batch->relations[i].relation->pairs.name, relation->pairs.name) == 0;
    struct list missing = {0};
    for (size_t i = 0; shares && i < relation_batch->changes.count; i++)
        if (takes_step(&relation->pairs, relation_batch->changes.items[i], STEP_INSERT))
            list_append(&missing, relation_batch->changes.items[i]);
    bool ok = db_read_pairs(db, relation, &missing, error);
    list_release(&missing);
    return ok;
}

bool db_store_rows(struct db *db, struct batch *batch, struct error *error)
{
    size_t count = batch->model->relations.count;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = read_or_guess_rows(db, batch, &batch->relations[i], error);
    ok = ok && db_look_at_users(db, batch, error);
    /* Repeated events may be older than the rows, so only their end result can be compared. */
    if (ok && !batch->repeated)
        batch_reject_excluded_adds(batch);
    /* An undo can make room for another relation's add, as when a vote changes sides. */
    for (size_t i = 0; ok && i < count; i++)
        ok = run_step(db, batch, &batch->relations[i], STEP_CLEAR, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = find_shared_rows(db, batch, &batch->relations[i], error) &&
             add_rows(db, batch, &batch->relations[i], error);
    return ok;
}
