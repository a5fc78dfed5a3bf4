/* The step of a commit that carries out an order to prune or to forget. */
#include "flush/commit.h"
#include "flush/dead_letters.h"
#include "login/login.h"
#include "mysql/sql.h"
#include "tables/clauses.h"

enum { ROWS_PER_DELETE = 20000 }; /* so that no statement outlasts the timeout */

/* Whatever their status. */
static bool delete_all(struct db *db, const struct pair_table *table, const struct column *column,
                       const char *id, struct error *error)
{
    struct text *sql = db_statement(db);
    sql_add(sql, "DELETE FROM %n WHERE ", table->name);
    sql_add_own_rows(sql, table);
    sql_add(sql, "%n = %v LIMIT %d", column->name, column, id, (int64_t)ROWS_PER_DELETE);
    do {
        if (!db_run(db, error))
            return false;
    } while (db->affected == ROWS_PER_DELETE);
    return true;
}

/* Undoes a page of the user's pairs as their own events would. */
static bool undo_page(struct db *db, const struct view_key *item, struct page_cursor *page_cursor,
                      struct error *error)
{
    const struct relation *relation = item->view->relation;
    struct batch *batch = batch_new(&db->config->model, (struct entry_id){0});
    struct relation_batch *part = &batch->relations[relation->index];
    struct list members = {0};
    batch->lock_targets = true;
    bool ok = by_user_kind.read_members(db, item, page_cursor, &batch->arena, &members, error);
    for (size_t i = 0; i < members.count; i++)
        batch_add_event(batch, &(struct event){.relation = relation,
                                               .id = ((struct member *)members.items[i])->id,
                                               .user = item->id.text});
    batch_merge(batch);
    ok = ok && db_look_at_rows(db, batch, part, error) && db_write_rows(db, batch, part, error) &&
         db_move_counters(db, batch, part, error);
    batch_free(batch);
    return ok ||
           (error->kind == ERROR_CONFLICT && db->code == 0 &&
            FAIL(error, ERROR_REFUSED, "a counter in %s refuses to move", relation->targets.name));
}

static bool undo_user(struct db *db, const struct relation *relation, const char *user,
                      struct error *error)
{
    struct view_key item = {.view = &(struct view){.kind = &by_user_kind, .relation = relation}};
    snprintf(item.id.text, sizeof item.id.text, "%s", user);
    struct page_cursor page_cursor = {.ended = !relation->targets.counter.name};
    bool ok = true;
    while (ok && !page_cursor.ended)
        ok = undo_page(db, &item, &page_cursor, error);
    page_cursor_free(&page_cursor);
    return ok;
}

/* All counters move before any row is deleted, since relations can share rows. */
static bool forget(struct db *db, const struct admin_command *order, struct error *error)
{
    const struct model *model = &db->config->model;
    for (size_t i = 0; i < model->relations.count; i++)
        if (admin_command_names_user(order, model, model->relations.items[i]) &&
            !undo_user(db, model->relations.items[i], order->id, error))
            return false;
    for (size_t i = 0; i < model->relations.count; i++) {
        const struct relation *relation = model->relations.items[i];
        const struct pair_table *table = &relation->pairs;
        if ((admin_command_names_user(order, model, relation) &&
             !delete_all(db, table, &table->user, order->id, error)) ||
            (admin_command_names_target(order, relation) &&
             !delete_all(db, table, &table->target, order->id, error)))
            return false;
    }
    return db_forget_tickets(db, order, error);
}

/* Keeps the oldest row. */
static bool clear_duplicates(struct db *db, const struct relation *relation, struct pair *pair,
                             struct error *error)
{
    const struct pair_table *table = &relation->pairs;
    void *item = pair;
    sql_clear_pairs(db_statement(db), relation, &(struct list){&item, .count = 1});
    const char *age = table->time.name ? table->time.name : table->key.name;
    sql_add(&db->sql, age ? " ORDER BY %n DESC" : "", age);
    sql_add(&db->sql, " LIMIT %d", (int64_t)pair->rows - 1);
    return db_run(db, error);
}

static bool prune_duplicates(struct db *db, const struct admin_command *order, struct arena *arena,
                             struct error *error)
{
    const struct pair_table *table = &order->relation->pairs;
    struct text *sql = db_statement(db);
    sql_add(sql, "SELECT %n, COUNT(*) FROM %n WHERE ", table->user.name, table->name);
    sql_add_active_rows(sql, table);
    sql_add(sql, "%n = %v GROUP BY %n HAVING COUNT(%n) > 1", table->target.name, &table->target,
            order->id, table->user.name, table->user.name);
    if (!db_run(db, error))
        return false;
    struct list pairs = {0};
    for (char **row = db_row(db); row; row = db_row(db)) {
        struct pair *pair = arena_new(arena, sizeof *pair);
        *pair =
            (struct pair){order->id, arena_string(arena, row[0]), .rows = (int)db_number(row[1])};
        list_append_in(arena, &pairs, pair);
    }
    for (size_t i = 0; i < pairs.count; i++)
        if (!clear_duplicates(db, order->relation, pairs.items[i], error))
            return false;
    return true;
}

static bool prune(struct db *db, const struct admin_command *order, struct error *error)
{
    const struct pair_table *table = &order->relation->pairs;
    struct arena arena = {0};
    struct total target = {.id = order->id};
    void *item = &target;
    bool ok =
        db_read_targets(db, order->relation, &(struct list){&item, .count = 1}, &arena, error);
    if (ok && target.exists)
        ok = prune_duplicates(db, order, &arena, error);
    else if (ok)
        ok = delete_all(db, table, &table->target, order->id, error);
    arena_free(&arena);
    return ok;
}

bool db_remove_rows(struct db *db, struct batch *batch, const struct admin_command *order,
                    struct error *error)
{
    if (order->kind == ADMIN_RECOUNT)
        return true;
    if (!db_run_text(db, "SAVEPOINT removal", error))
        return false;
    if (order->kind == ADMIN_FORGET
            ? forget(db, order, error) && db_forget_dead_letters(db, batch, order, error)
            : prune(db, order, error))
        return true;
    if (error->kind != ERROR_REFUSED)
        return false;
    batch_reject_admin_command(batch, order, error->text);
    return db_run_text(db, "ROLLBACK TO SAVEPOINT removal", error);
}
