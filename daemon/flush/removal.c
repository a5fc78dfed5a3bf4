/* The step of a commit that removes rows for an admin command: a prune or a forget.
 *
 * It notes the pairs that it removes, so that the settle touches only their keys. One command takes
 * a few thousand rows at most. If there are more, continuation.c goes on with them. In a
 * `repeated` batch it takes them all, and a resync corrects the keys.
 *
 * Of a user's rows, a forget takes those whose targets are in its partition: see forget_copies.c.
 */
#include "flush/commit.h"
#include "flush/dead_letters.h"
#include "flush/feed.h"
#include "login/login.h"
#include "mysql/errors.h"
#include "mysql/sql.h"
#include "tables/clauses.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS_PER_COMMAND = 5000,
    ROWS_PER_DELETE = 20000,  /* so that no statement outlasts the timeout */
    NOTED_PER_BATCH = 100000, /* Past this many pairs, a resync takes less memory. */
};

/* The rows of one relation that have a command's id in one column. */
struct side {
    const struct relation *relation;
    const struct column *column;
    bool is_user, had_pairs;
};

/* The work on one command. */
struct removal {
    struct db *db;
    struct batch *batch;
    struct admin_command *command;
    struct list sides;
    size_t noted; /* pairs, for the batch's earlier commands */
    int64_t term;
    size_t sides_done;         /* how many sides have no active pair left */
    struct page_cursor cursor; /* in the next side */
};

static struct list list_sides(struct batch *batch, const struct admin_command *command)
{
    struct list sides = {0};
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        const struct relation *relation = batch->model->relations.items[i];
        struct side *both = arena_new(&batch->arena, 2 * sizeof *both);
        both[0] = (struct side){relation, &relation->pairs.user, .is_user = true};
        both[1] = (struct side){relation, &relation->pairs.target};
        if (admin_command_names_user(command, batch->model, relation))
            list_append_in(&batch->arena, &sides, &both[0]);
        if (admin_command_names_target(command, relation))
            list_append_in(&batch->arena, &sides, &both[1]);
    }
    return sides;
}

/* Selects the side's rows, whatever their status. */
static void sql_add_side(struct db *db, const struct side *side,
                         const struct admin_command *command, int64_t limit)
{
    struct text *sql = &db->sql;
    sql_add(sql, " FROM %n WHERE ", side->relation->pairs.name);
    sql_add_own_rows(sql, &side->relation->pairs);
    sql_add(sql, "%n = %v", side->column->name, side->column, command->id);
    if (side->is_user)
        sql_add_in_partition(sql, &db->config->model, command->partition,
                             &side->relation->pairs.target, &side->relation->id_rule);
    sql_add(sql, " LIMIT %d", limit);
}

/* Deletes what undo_pairs has left, such as the rows that a status column marks as inactive. */
static bool delete_rows(struct removal *removal, const struct side *side, struct error *error)
{
    struct db *db = removal->db;
    sql_add(db_statement(db), "DELETE");
    sql_add_side(db, side, removal->command, ROWS_PER_DELETE);
    do {
        if (!db_run(db, error))
            return false;
    } while (db->affected == ROWS_PER_DELETE && removal->batch->repeated);
    removal->command->outcome.unfinished = db->affected == ROWS_PER_DELETE;
    return true;
}

/* Stores the page as undo events. */
static bool store_undos(struct db *db, const struct side *side, struct batch *page,
                        struct error *error)
{
    struct relation_batch *undos = &page->relations[side->relation->index];
    page->lock_targets = true;
    batch_merge(page);
    bool ok = db_look_at_rows(db, page, undos, error) && db_look_at_users(db, page, error) &&
              db_write_rows(db, page, undos, error) &&
              (!side->relation->targets.counter.name || db_move_counters(db, page, undos, error)) &&
              db_move_user_counters(db, page, error);
    if (page->dead_letters.count == 0)
        return ok;
    const struct dead_letter *refusal = page->dead_letters.items[0];
    return (ok || (error->kind == ERROR_CONFLICT && db->code == 0)) &&
           FAIL(error, ERROR_REFUSED, "%s", refusal->reason);
}

static void note_pair(struct removal *removal, const struct event *undo)
{
    struct removal_outcome *outcome = &removal->command->outcome;
    struct arena *arena = &removal->batch->arena;
    outcome->pair_count++;
    if (removal->noted + outcome->undos.count >= NOTED_PER_BATCH) {
        outcome->keys_unknown = true;
        return;
    }
    struct event *copy = arena_new(arena, sizeof *copy);
    *copy = (struct event){.relation = undo->relation,
                           .id = arena_string(arena, undo->id),
                           .user = arena_string(arena, undo->user)};
    list_append_in(arena, &outcome->undos, copy);
}

static bool undo_page(struct removal *removal, struct side *side, struct error *error)
{
    const char *id = removal->command->id;
    struct view view = {side->is_user ? &by_user_kind : &by_target_kind,
                        .relation = side->relation};
    struct view_key key = {&view};
    snprintf(key.id.text, sizeof key.id.text, "%s", id);
    struct entry_id entry = removal->command->entry;
    const struct run *run = batch_find_run(removal->batch, removal->command->partition);
    struct batch *page = batch_new_after(removal->batch->model, run->partition, run->last);
    page->run->feed = run->feed;
    struct list members = {0};
    bool ok =
        view.kind->read_members(removal->db, &key, &removal->cursor, &page->arena, &members, error);
    for (size_t i = 0; i < members.count; i++) {
        struct pair pair = view_key_pair(&key, ((struct member *)members.items[i])->id);
        if (partition_of(page->model, pair.id) != run->partition)
            continue;
        struct event undo = {.entry = entry,
                             .relation = side->relation,
                             .id = pair.id,
                             .user = pair.user,
                             .at_ms = (int64_t)entry.ms};
        batch_add_event(page, &undo);
        note_pair(removal, &undo);
        side->had_pairs = true;
    }
    ok = ok && store_undos(removal->db, side, page, error) &&
         db_record_changes(removal->db, page, error);
    batch_free(page);
    return ok;
}

/* Sets `cascades` if a foreign key may remove the side's rows when their user or target is deleted.
 * MariaDB's information_schema hides the delete rules from a user with grants on tables only. */
static bool find_cascade(struct db *db, const struct side *side, bool *cascades,
                         struct error *error)
{
    const struct pair_table *table = &side->relation->pairs;
    sql_add(db_statement(db), "SHOW CREATE TABLE %n", table->name);
    if (!db_run(db, error)) {
        *cascades = true;
        return db_code_denies_access(db->code);
    }
    struct text key = {0};
    sql_add(&key, "FOREIGN KEY (%n", table_column(&table->info, side->column->name)->name);
    char *rest = NULL;
    for (char *line = strtok_r(db_row(db)[1], "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest))
        if (strstr(line, text_string(&key)) &&
            (strstr(line, " ON DELETE CASCADE") || strstr(line, " ON DELETE SET NULL")))
            *cascades = true;
    text_free(&key);
    return true;
}

/* Notes whether the id may be in keys that the side's rows do not lead to. */
static bool note_unknown_keys(struct removal *removal, const struct side *side, struct error *error)
{
    struct removal_outcome *outcome = &removal->command->outcome;
    struct total target = {.id = removal->command->id};
    void *only = &target;
    outcome->keys_unknown = outcome->keys_unknown || side->relation->app_managed;
    if (!side->is_user &&
        !db_read_targets(removal->db, side->relation, &(struct list){&only, .count = 1},
                         &removal->batch->arena, error))
        return false;
    if (target.has_row)
        return true;
    /* A prune leaves the likes received alone: they are a sum over the targets that exist. */
    if (removal->command->kind == ADMIN_FORGET && !side->is_user &&
        side->relation->targets.author.name &&
        (side->had_pairs || admin_command_continues(removal->command)))
        outcome->author_unknown = true;
    return side->had_pairs || find_cascade(removal->db, side, &outcome->keys_unknown, error);
}

/* Undoes the side's pairs from the cursor on, until the command has taken its share. */
static bool undo_pairs(struct removal *removal, struct side *side, struct error *error)
{
    struct removal_outcome *outcome = &removal->command->outcome;
    bool repeated = removal->batch->repeated;
    /* A repeated batch is not settled, so it needs the pairs only for counters or the feed. */
    const struct run *run = batch_find_run(removal->batch, removal->command->partition);
    bool announces = run->feed.progress && side->relation->feed;
    bool lowers = side->relation->users || side->relation->authors ||
                  (side->is_user && side->relation->targets.counter.name);
    if (repeated && !announces && !lowers)
        return true;
    while (!removal->cursor.ended && (outcome->pair_count < ROWS_PER_COMMAND || repeated))
        if (!undo_page(removal, side, error))
            return false;
    outcome->unfinished = !removal->cursor.ended;
    return true;
}

/* A command's progress is "<term> <sides that are done> <cursor in the next side>". It saves
 * reading the rows that a status column has switched off. Another term may have another config, or
 * a restored table, so it starts from the beginning. */
static void read_progress(struct removal *removal)
{
    char *rest = NULL;
    const char *progress = removal->command->progress;
    if (!progress || removal->batch->repeated || strtoll(progress, &rest, 10) != removal->term)
        return;
    removal->sides_done = strtoul(rest, &rest, 10);
    if (rest[0] && rest[1])
        page_cursor_move(&removal->cursor, rest + 1, "");
}

static void note_progress(struct removal *removal)
{
    struct text text = {0};
    text_format(&text, "%" PRId64 " %zu %s", removal->term, removal->sides_done,
                text_string(&removal->cursor.first));
    removal->command->outcome.progress = arena_string(&removal->batch->arena, text_string(&text));
    text_free(&text);
}

static bool undo_sides(struct removal *removal, struct error *error)
{
    bool ok = true;
    read_progress(removal);
    for (; removal->sides_done < removal->sides.count; removal->sides_done++) {
        ok = undo_pairs(removal, removal->sides.items[removal->sides_done], error);
        if (!ok || removal->command->outcome.unfinished)
            break;
        page_cursor_free(&removal->cursor);
        removal->cursor = (struct page_cursor){0};
    }
    note_progress(removal);
    page_cursor_free(&removal->cursor);
    return ok;
}

/* All pairs are undone before any row is deleted, since relations can share rows. */
static bool remove_sides(struct removal *removal, struct error *error)
{
    const struct removal_outcome *outcome = &removal->command->outcome;
    if (!undo_sides(removal, error))
        return false;
    for (size_t i = 0; i < removal->sides.count && !outcome->unfinished; i++)
        if (!delete_rows(removal, removal->sides.items[i], error))
            return false;
    for (size_t i = 0; i < removal->sides.count && !outcome->unfinished; i++)
        if (!note_unknown_keys(removal, removal->sides.items[i], error))
            return false;
    return true;
}

static bool forget(struct removal *removal, struct error *error)
{
    return remove_sides(removal, error) &&
           db_forget_tickets(removal->db, removal->command, error) &&
           db_forget_dead_letters(removal->db, removal->batch, removal->command, error);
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
static bool prune(struct removal *removal, struct error *error)
{
    const struct admin_command *command = removal->command;
    struct arena arena = {0};
    struct total target = {.id = command->id};
    void *only = &target;
    bool ok = db_read_targets(removal->db, command->relation, &(struct list){&only, .count = 1},
                              &arena, error) &&
              (target.exists ? prune_duplicates(removal->db, command, &arena, error)
                             : remove_sides(removal, error));
    removal->command->outcome.only_duplicates = target.exists;
    arena_free(&arena);
    return ok;
}

static bool run_command(struct removal *removal, struct error *error)
{
    struct admin_command *command = removal->command;
    command->outcome = (struct removal_outcome){0};
    if (!db_run_text(removal->db, "SAVEPOINT removal", error))
        return false;
    if ((command->kind == ADMIN_FORGET ? forget : prune)(removal, error))
        return true;
    if (error->kind != ERROR_REFUSED)
        return false;
    command->outcome = (struct removal_outcome){0};
    batch_reject_admin_command(removal->batch, command, error->text);
    return db_run_text(removal->db, "ROLLBACK TO SAVEPOINT removal", error);
}

/* A recount reads all the rows that remain, so only a command's last transaction makes one. */
static void plan_recounts(const struct removal *removal)
{
    for (size_t i = 0; i < removal->sides.count && !removal->batch->repeated; i++) {
        const struct side *side = removal->sides.items[i];
        if (side->is_user)
            continue;
        struct target *target =
            list_find(&removal->batch->relations[side->relation->index].targets,
                      &(struct total){.id = removal->command->id}, total_compare);
        target->recount = !removal->command->outcome.unfinished;
    }
}

bool db_remove_rows(struct db *db, struct batch *batch, int64_t term, struct error *error)
{
    size_t noted = 0;
    for (size_t i = 0; i < batch->admin_commands.count; i++) {
        struct admin_command *command = batch->admin_commands.items[i];
        if (command->kind == ADMIN_RECOUNT)
            continue;
        struct removal removal = {db, batch, command, list_sides(batch, command), noted, term};
        if (!run_command(&removal, error))
            return false;
        plan_recounts(&removal);
        noted += command->outcome.undos.count;
        bool appends = command->outcome.unfinished ||
                       (!batch->repeated && admin_command_needs_copies(command, batch->model));
        if (appends && !batch->more) /* Once it is set, the pipeline may be reading it. */
            batch->more = true;
    }
    return true;
}

bool db_read_removal(struct db *db, struct batch *batch, struct admin_command *command,
                     struct error *error)
{
    struct list sides = list_sides(batch, command);
    command->outcome = (struct removal_outcome){.keys_unknown = true};
    for (size_t i = 0; i < sides.count && !command->outcome.unfinished; i++) {
        sql_add(db_statement(db), "SELECT 1");
        sql_add_side(db, sides.items[i], command, 1);
        if (!db_run(db, error))
            return false;
        command->outcome.unfinished = db_row(db) != NULL;
    }
    return true;
}
