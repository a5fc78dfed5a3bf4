#include "tables/read.h"

#include "base/clock.h"
#include "mysql/sql.h"
#include "tables/clauses.h"

enum { PAIRS_PER_SELECT = 500 };

#define CLOCK_CHANGE_MAX_MS (2 * HOUR_MS)

/* Selects: target, user, epoch ms, whether the row is active, and any `row_id`. */
void sql_select_pairs(struct text *sql, const struct relation *relation, const struct list *pairs)
{
    const struct pair_table *table = &relation->pairs;
    sql_add(sql, "SELECT %n, %n, ", table->target.name, table->user.name);
    sql_add_time_column(sql, &table->time);
    sql_add(sql, ", ");
    sql_add_is_active(sql, &table->status);
    sql_add(sql, table->row_id.name ? ", %n" : "", table->row_id.name);
    sql_add_from_pairs(sql, table, pairs);
    sql_add_own_rows(sql, table);
    sql_add(sql, "TRUE");
}

/* Selects: id, counter and author, of which the last two may be NULL. If the table has a rule for
 * that, also whether the row is live. */
static void add_target_columns(struct text *sql, const struct target_table *table)
{
    sql_add(sql, "SELECT %n", table->id.name);
    sql_add(sql, table->counter.name ? ", %n" : ", NULL", table->counter.name);
    sql_add(sql, table->author.name ? ", %n" : ", NULL", table->author.name);
    if (table->live.column.name) {
        sql_add(sql, ", ");
        sql_add_is_live(sql, &table->live);
    }
}

void sql_select_targets(struct text *sql, const struct relation *relation,
                        const struct list *totals)
{
    add_target_columns(sql, &relation->targets);
    sql_add_from_targets(sql, relation, totals);
}

/* Oracle's MySQL refuses FOR UPDATE in a join with JSON_TABLE. */
void sql_lock_targets(struct text *sql, const struct relation *relation, const struct list *totals)
{
    add_target_columns(sql, &relation->targets);
    sql_add(sql, " FROM %n WHERE ", relation->targets.name);
    sql_add_ids(sql, &relation->targets.id, totals);
    sql_add(sql, " FOR UPDATE");
}

/* Selects: the id in the column `owner`, and its number of active pairs. */
static void count_by(struct text *sql, const struct pair_table *table, const struct column *owner,
                     const struct column *member, const struct list *totals)
{
    sql_add(sql, "SELECT %n, ", owner->name);
    sql_add_count(sql, table, member);
    sql_add(sql, " FROM %n WHERE ", table->name);
    sql_add_active_rows(sql, table);
    sql_add_ids(sql, owner, totals);
    sql_add(sql, " GROUP BY %n", owner->name);
}

static void sql_count_by_target(struct text *sql, const struct relation *relation,
                                const struct list *totals)
{
    count_by(sql, &relation->pairs, &relation->pairs.target, &relation->pairs.user, totals);
}

void sql_count_by_user(struct text *sql, const struct relation *relation, const struct list *totals)
{
    count_by(sql, &relation->pairs, &relation->pairs.user, &relation->pairs.target, totals);
}

void sql_count_by_author(struct text *sql, const struct relation *relation,
                         const struct list *totals)
{
    const struct target_table *targets = &relation->targets;
    sql_add(sql, "SELECT %n, SUM((SELECT ", targets->author.name);
    sql_add_count(sql, &relation->pairs, &relation->pairs.user);
    sql_add_rows_of_target(sql, relation);
    sql_add(sql, ")) FROM %n t WHERE ", targets->name);
    sql_add_ids(sql, &targets->author, totals);
    sql_add(sql, " GROUP BY %n", targets->author.name);
}

/* If the pair has several active rows, the oldest gives its time. */
static void add_row_to_pair(struct pair *pair, bool active, int64_t since_ms, int64_t row_id)
{
    pair->rows++;
    if (active && (!pair->active || since_ms < pair->since_ms || row_id < pair->row_id)) {
        pair->active = true;
        pair->row_id = row_id;
        pair->since_ms = since_ms;
    }
}

static bool take_pairs(struct db *db, const struct chunks *chunks, const struct list *chunk,
                       struct error *error)
{
    (void)error;
    for (char **row = db_row(db); row; row = db_row(db)) {
        struct id id;
        struct id user;
        if (!id_from_column(&chunks->relation->id_rule, row[0], &id) ||
            !id_from_column(&chunks->relation->user_rule, row[1], &user))
            continue;
        struct pair key = {id.text, user.text};
        struct pair *pair = NULL;
        for (size_t at = 0; (pair = spellings_next_pair(chunk, chunks->relation, &key, &at));)
            add_row_to_pair(pair, db_number(row[3]), db_number(row[2]),
                            chunks->relation->pairs.row_id.name ? db_number(row[4]) : 0);
    }
    return true;
}

bool db_read_pairs(struct db *db, const struct relation *relation, const struct list *pairs,
                   struct error *error)
{
    for (size_t i = 0; i < pairs->count; i++) {
        struct pair *pair = pairs->items[i];
        *pair = (struct pair){pair->id, pair->user};
    }
    struct chunks select = {relation, pairs, PAIRS_PER_SELECT, .build = sql_select_pairs,
                            .done = take_pairs};
    return db_run_chunks(db, &select, error);
}

bool db_pair_has_time(struct db *db, const struct relation *relation, const struct pair *pair,
                      int64_t at_ms, bool *same, struct error *error)
{
    const struct time_column *time = &relation->pairs.time;
    *same = at_ms == pair->since_ms;
    if (*same || !time->zone || at_ms < pair->since_ms - CLOCK_CHANGE_MAX_MS ||
        at_ms > pair->since_ms + CLOCK_CHANGE_MAX_MS)
        return true;
    sql_add(db_statement(db), "SELECT CONVERT_TZ(%s,'+00:00',%s) = CONVERT_TZ(%s,'+00:00',%s)",
            timestamp_of(at_ms).text, time->zone, timestamp_of(pair->since_ms).text, time->zone);
    if (!db_run(db, error))
        return false;
    *same = db_number(db_row(db)[0]);
    return true;
}

static bool take_targets(struct db *db, const struct chunks *chunks, const struct list *chunk,
                         struct error *error)
{
    (void)error;
    const struct view *received = &db->config->model.received;
    struct id_rule rule = chunks->relation->id_rule;
    rule.mixed = chunks->relation->targets.mixed;
    for (char **row = db_row(db); row; row = db_row(db)) {
        struct total *total = NULL;
        for (size_t at = 0; (total = spellings_next_total(chunk, &rule, row[0], &at));) {
            total->exists = total->has_row = true;
            total->deleted = chunks->relation->targets.live.column.name && !db_number(row[3]);
            total->count = db_number(row[1]);
            struct id author;
            if (row[2] && id_from_column(&received->relation->user_rule, row[2], &author))
                total->author = arena_string(chunks->context, author.text);
        }
    }
    return true;
}

static bool select_targets(struct db *db, const struct relation *relation,
                           const struct list *totals, bool lock, struct arena *arena,
                           struct error *error)
{
    for (size_t i = 0; i < totals->count; i++) {
        struct total *total = totals->items[i];
        *total = (struct total){.id = total->id,
                                .exists = !relation->targets.name || relation->targets.create};
    }
    struct chunks select = {relation,
                            totals,
                            IDS_PER_SELECT,
                            arena,
                            .build = lock ? sql_lock_targets : sql_select_targets,
                            .done = take_targets};
    return !relation->targets.name || db_run_chunks(db, &select, error);
}

bool db_read_targets(struct db *db, const struct relation *relation, const struct list *totals,
                     struct arena *arena, struct error *error)
{
    return select_targets(db, relation, totals, false, arena, error);
}

bool db_lock_targets(struct db *db, const struct relation *relation, const struct list *totals,
                     struct arena *arena, struct error *error)
{
    return select_targets(db, relation, totals, true, arena, error);
}

bool db_add_counts(struct db *db, const struct chunks *chunks, const struct list *chunk,
                   struct error *error)
{
    (void)error;
    for (char **row = db_row(db); row; row = db_row(db)) {
        struct total *total = NULL;
        for (size_t at = 0; (total = spellings_next_total(chunk, chunks->context, row[0], &at));)
            total->count += db_number(row[1]);
    }
    return true;
}

bool db_count_members(struct db *db, const struct relation *relation, enum view_role role,
                      const struct list *totals, struct error *error)
{
    for (size_t i = 0; i < totals->count; i++)
        ((struct total *)totals->items[i])->count = 0;
    bool by_user = role == VIEW_BY_USER;
    struct id_rule rule = by_user ? relation->user_rule : relation->id_rule;
    struct chunks count = {relation,
                           totals,
                           IDS_PER_SELECT,
                           &rule,
                           .build = by_user ? sql_count_by_user : sql_count_by_target,
                           .done = db_add_counts};
    return db_run_chunks(db, &count, error);
}

bool db_read_counts(struct db *db, const struct relation *relation, const struct list *totals,
                    struct arena *arena, struct error *error)
{
    bool from_rows = relation->views[VIEW_COUNT].name && !relation->targets.counter.name;
    return db_read_targets(db, relation, totals, arena, error) &&
           (!from_rows || db_count_members(db, relation, VIEW_BY_TARGET, totals, error));
}

/* An import or a recovery brings back likes from before the deletion, so those pass. */
static void reject_new_adds(struct batch *batch, const struct relation *relation,
                            const struct target *deleted)
{
    struct text reason = {0};
    text_format(&reason, "%s %s is deleted", relation->type->name, deleted->total.id);
    for (size_t i = 0; i < deleted->changes.count; i++) {
        struct change *change = deleted->changes.items[i];
        for (size_t j = 0; j < change->events.count; j++) {
            struct event *event = change->events.items[j];
            if (event->adds && !event->dead && !event->imported && !event->restored)
                batch_reject_event(batch, change, event, text_string(&reason));
        }
    }
    text_free(&reason);
}

static bool read_unknown_targets(struct db *db, const struct relation_batch *relation_batch,
                                 struct arena *arena, struct error *error)
{
    struct list unknown = {0};
    for (size_t i = 0; i < relation_batch->targets.count; i++)
        if (!((const struct target *)relation_batch->targets.items[i])->is_known)
            list_append(&unknown, relation_batch->targets.items[i]);
    bool ok = db_read_targets(db, relation_batch->relation, &unknown, arena, error);
    list_release(&unknown);
    return ok;
}

bool db_look_at_targets(struct db *db, struct batch *batch, struct relation_batch *relation_batch,
                        struct error *error)
{
    const struct relation *relation = relation_batch->relation;
    bool lock = batch->lock_targets && relation->targets.counter.name;
    if (lock ? !db_lock_targets(db, relation, &relation_batch->targets, &batch->arena, error)
             : !read_unknown_targets(db, relation_batch, &batch->arena, error))
        return false;
    struct text reason = {0};
    for (size_t i = 0; i < relation_batch->targets.count; i++) {
        const struct target *target = relation_batch->targets.items[i];
        if (target->total.deleted)
            reject_new_adds(batch, relation, target);
        for (size_t j = 0; !target->total.exists && j < target->changes.count; j++) {
            text_clear(&reason);
            text_format(&reason, "there is no %s %s", relation->type->name, target->total.id);
            batch_reject_change(batch, target->changes.items[j], true, text_string(&reason));
        }
    }
    text_free(&reason);
    return true;
}

bool db_look_at_rows(struct db *db, struct batch *batch, struct relation_batch *relation_batch,
                     struct error *error)
{
    return db_look_at_targets(db, batch, relation_batch, error) &&
           db_read_pairs(db, relation_batch->relation, &relation_batch->changes, error);
}

void page_cursor_free(struct page_cursor *cursor)
{
    text_free(&cursor->first);
    text_free(&cursor->second);
    *cursor = (struct page_cursor){0};
}

void page_cursor_move(struct page_cursor *cursor, const char *first, const char *second)
{
    cursor->begun = true;
    text_clear(&cursor->first);
    text_add(&cursor->first, first);
    text_clear(&cursor->second);
    text_add(&cursor->second, second);
}

void page_cursor_copy(struct page_cursor *to, const struct page_cursor *from)
{
    page_cursor_move(to, text_string(&from->first), text_string(&from->second));
    to->begun = from->begun;
    to->ended = from->ended;
}
