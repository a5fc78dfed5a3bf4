/* The step of a commit that removes rows for an admin command: a prune or a forget. */
#include "flush/commit.h"
#include "flush/dead_letters.h"
#include "login/login.h"
#include "mysql/sql.h"
#include "tables/clauses.h"

enum { ROWS_PER_DELETE = 20000 }; /* so that no statement outlasts the timeout */

/* Deletes the rows with this id in the column, whatever their status. */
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

/* Undoes a page of the user's pairs as undo events would, which lowers the targets' counters. */
static bool undo_page(struct db *db, const struct view_key *key, struct page_cursor *cursor,
                      struct error *error)
{
    const struct relation *relation = key->view->relation;
    struct batch *batch = batch_new(&db->config->model, (struct entry_id){0});
    struct relation_batch *relation_batch = &batch->relations[relation->index];
    struct list members = {0};
    batch->lock_targets = true;
    bool ok = by_user_kind.read_members(db, key, cursor, &batch->arena, &members, error);
    for (size_t i = 0; i < members.count; i++)
        batch_add_event(batch, &(struct event){.relation = relation,
                                               .id = ((struct member *)members.items[i])->id,
                                               .user = key->id.text});
    batch_merge(batch);
    ok = ok && db_look_at_rows(db, batch, relation_batch, error) &&
         db_write_rows(db, batch, relation_batch, error) &&
         db_move_counters(db, batch, relation_batch, error);
    batch_free(batch);
    return ok || (error->kind == ERROR_CONFLICT && db->code == 0 &&
                  FAIL(error, ERROR_REFUSED, "MySQL refuses to update a counter in %s",
                       relation->targets.name));
}

static bool undo_user(struct db *db, const struct relation *relation, const char *user,
                      struct error *error)
{
    struct view_key key = {.view = &(struct view){.kind = &by_user_kind, .relation = relation}};
    snprintf(key.id.text, sizeof key.id.text, "%s", user);
    struct page_cursor cursor = {.ended = !relation->targets.counter.name};
    bool ok = true;
    while (ok && !cursor.ended)
        ok = undo_page(db, &key, &cursor, error);
    page_cursor_free(&cursor);
    return ok;
}

/* All counters are lowered before any row is deleted, since relations can share rows. */
static bool forget(struct db *db, const struct admin_command *command, struct error *error)
{
    const struct model *model = &db->config->model;
    for (size_t i = 0; i < model->relations.count; i++)
        if (admin_command_names_user(command, model, model->relations.items[i]) &&
            !undo_user(db, model->relations.items[i], command->id, error))
            return false;
    for (size_t i = 0; i < model->relations.count; i++) {
        const struct relation *relation = model->relations.items[i];
        const struct pair_table *table = &relation->pairs;
        if ((admin_command_names_user(command, model, relation) &&
             !delete_all(db, table, &table->user, command->id, error)) ||
            (admin_command_names_target(command, relation) &&
             !delete_all(db, table, &table->target, command->id, error)))
            return false;
    }
    return db_forget_tickets(db, command, error);
}

/* Clears all of the pair's rows but the oldest. */
static bool clear_duplicates(struct db *db, const struct relation *relation, struct pair *pair,
                             struct error *error)
{
    const struct pair_table *table = &relation->pairs;
    void *only = pair;
    sql_clear_pairs(db_statement(db), relation, &(struct list){&only, .count = 1});
    const char *age = table->time.name ? table->time.name : table->key.name;
    sql_add(&db->sql, age ? " ORDER BY %n DESC" : "", age);
    sql_add(&db->sql, " LIMIT %d", (int64_t)pair->rows - 1);
    return db_run(db, error);
}

static bool prune_duplicates(struct db *db, const struct admin_command *command,
                             struct arena *arena, struct error *error)
{
    const struct pair_table *table = &command->relation->pairs;
    struct text *sql = db_statement(db);
    sql_add(sql, "SELECT %n, COUNT(*) FROM %n WHERE ", table->user.name, table->name);
    sql_add_active_rows(sql, table);
    sql_add(sql, "%n = %v GROUP BY %n HAVING COUNT(%n) > 1", table->target.name, &table->target,
            command->id, table->user.name, table->user.name);
    if (!db_run(db, error))
        return false;
    struct list pairs = {0};
    for (char **row = db_row(db); row; row = db_row(db)) {
        struct pair *pair = arena_new(arena, sizeof *pair);
        *pair =
            (struct pair){command->id, arena_string(arena, row[0]), .rows = (int)db_number(row[1])};
        list_append_in(arena, &pairs, pair);
    }
    for (size_t i = 0; i < pairs.count; i++)
        if (!clear_duplicates(db, command->relation, pairs.items[i], error))
            return false;
    return true;
}

/* Removes the target's duplicate rows, or all of its rows if the target no longer exists. */
static bool prune(struct db *db, const struct admin_command *command, struct error *error)
{
    const struct pair_table *table = &command->relation->pairs;
    struct arena arena = {0};
    struct total target = {.id = command->id};
    void *only = &target;
    bool ok =
        db_read_targets(db, command->relation, &(struct list){&only, .count = 1}, &arena, error);
    if (ok && target.exists)
        ok = prune_duplicates(db, command, &arena, error);
    else if (ok)
        ok = delete_all(db, table, &table->target, command->id, error);
    arena_free(&arena);
    return ok;
}

bool db_remove_rows(struct db *db, struct batch *batch, const struct admin_command *command,
                    struct error *error)
{
    if (command->kind == ADMIN_RECOUNT)
        return true;
    if (!db_run_text(db, "SAVEPOINT removal", error))
        return false;
    if (command->kind == ADMIN_FORGET
            ? forget(db, command, error) && db_forget_dead_letters(db, batch, command, error)
            : prune(db, command, error))
        return true;
    if (error->kind != ERROR_REFUSED)
        return false;
    batch_reject_admin_command(batch, command, error->text);
    return db_run_text(db, "ROLLBACK TO SAVEPOINT removal", error);
}
