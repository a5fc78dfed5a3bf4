/* Inserts a replay's missing rows with as many of the dump's values as MySQL takes. */
#include "base/log.h"
#include "flush/commit.h"
#include "mysql/chunks.h"
#include "mysql/sql.h"
#include "recovery/other_columns.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The rows whose values are in memory at one time. */
enum { GROUP_ROWS = 2000, GROUP_BYTES = 1024 * 1024 };

struct insertion {
    struct db *db;
    struct other_columns *others;
    struct other_table *table;
    uint64_t next_id;    /* for a row that needs a new auto-increment id; 0 lets MySQL choose */
    struct list group;   /* struct change */
    struct arena arena;  /* for the group's values */
    struct list refused; /* struct change: MySQL has refused the row with any of its values */
};

static struct other_column *column_at(const struct insertion *insertion, size_t index)
{
    return insertion->table->columns.items[index];
}

static void note_loss(struct other_column *column, const struct change *change, const char *reason)
{
    if (column->lost + column->lost_uncommitted++ > 0)
        return;
    text_clear(&column->example);
    text_format(&column->example, "%s %s, user %s: %s", change->add->relation->type->name,
                id_with_capitals(change->pair.id, change->add->details->id_capitals).text,
                id_with_capitals(change->pair.user, change->add->details->user_capitals).text,
                reason);
}

/* The SQL for a column that gets no value from the dump. */
static const char *fallback_for(struct insertion *insertion, const struct other_column *column)
{
    if (!column->info->auto_increment || insertion->next_id == 0)
        return column->fallback;
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, insertion->next_id++);
    return arena_string(&insertion->arena, digits);
}

static uint64_t highest_dumped_id(const struct other_columns *others, const char *name)
{
    uint64_t highest = 0;
    for (size_t i = 0; i < others->tables.count; i++) {
        const struct other_table *table = others->tables.items[i];
        for (size_t j = 0; !strcmp(table->relation.pairs.name, name) && j < table->columns.count;
             j++)
            highest = MAX(highest, ((struct other_column *)table->columns.items[j])->highest_id);
    }
    return highest;
}

/* After a TRUNCATE, MySQL would give out ids that the dump's later rows still need, and each of
 * those rows would then take another's. So new ids begin above the dump's, until the table has such
 * a one. */
static bool choose_next_id(struct insertion *insertion, const char *column, struct error *error)
{
    const char *table = insertion->table->relation.pairs.name;
    sql_add(db_statement(insertion->db),
            "SELECT COALESCE(MAX(%n), 0), COALESCE((SELECT AUTO_INCREMENT FROM "
            "information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = %s), 0) "
            "FROM %n",
            column, table, table);
    if (!db_run(insertion->db, error))
        return false;
    char **row = db_row(insertion->db);
    uint64_t dumped = highest_dumped_id(insertion->others, table);
    uint64_t counter = strtoull(row[1], NULL, 10);
    insertion->next_id = strtoull(row[0], NULL, 10) >= dumped ? 0 : MAX(dumped + 1, counter);
    return true;
}

static int compare_ids(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* insert_refused would find these too, but with several statements for each row. */
static bool replace_taken_ids(struct insertion *insertion, size_t index, struct error *error)
{
    struct other_column *column = column_at(insertion, index);
    struct text *sql = db_statement(insertion->db);
    sql_add(sql, "SELECT %n + 0 FROM %n WHERE %n IN (0", column->info->name,
            insertion->table->relation.pairs.name, column->info->name);
    for (size_t i = 0; i < insertion->group.count; i++) {
        const char *id = ((struct change *)insertion->group.items[i])->add->details->values[index];
        if (id && !id[strspn(id, "0123456789")])
            text_format(sql, ",%s", id);
    }
    text_add(sql, ")");
    if (!db_run(insertion->db, error))
        return false;
    struct list taken = {0};
    for (char **row = db_row(insertion->db); row; row = db_row(insertion->db))
        list_append_in(&insertion->arena, &taken, arena_string(&insertion->arena, row[0]));
    list_sort(&taken, compare_ids);
    for (size_t i = 0; i < insertion->group.count; i++) {
        const struct change *change = insertion->group.items[i];
        const char **id = &change->add->details->values[index];
        if (*id && list_find(&taken, *id, compare_ids)) {
            note_loss(column, change, "another row has taken the value");
            *id = fallback_for(insertion, column);
        }
    }
    return true;
}

static bool insert_row(struct insertion *insertion, struct change *change, struct error *error)
{
    sql_insert_pairs(db_statement(insertion->db), &insertion->table->relation,
                     &(struct list){(void *[]){change}, .count = 1});
    return db_run(insertion->db, error);
}

/* Finds the values that MySQL refuses: starts with none from the dump, and adds one at a time in an
 * INSERT that is rolled back. */
static bool insert_refused(struct db *db, const struct chunks *chunks, void *item,
                           struct error *error)
{
    struct insertion *insertion = chunks->context;
    struct change *change = item;
    size_t count = insertion->table->columns.count;
    const char **values = change->add->details->values;
    const char **wanted = arena_new(&insertion->arena, count * sizeof *wanted);
    const char **reasons = arena_new(&insertion->arena, count * sizeof *reasons);
    for (size_t i = 0; i < count; i++) {
        wanted[i] = values[i];
        values[i] = fallback_for(insertion, column_at(insertion, i));
    }
    if (!db_run_text(db, "SAVEPOINT before_row", error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const char *fallback = values[i];
        if (wanted[i] == fallback)
            continue;
        values[i] = wanted[i];
        bool taken = insert_row(insertion, change, error);
        if (taken ? !db_run_text(db, "ROLLBACK TO before_row", error)
                  : error->kind != ERROR_REFUSED)
            return false;
        values[i] = taken ? wanted[i] : fallback;
        reasons[i] = taken ? NULL : arena_string(&insertion->arena, error->text);
    }
    if (!insert_row(insertion, change, error)) {
        list_append(&insertion->refused, change);
        return error->kind == ERROR_REFUSED;
    }
    for (size_t i = 0; i < count; i++)
        if (reasons[i])
            note_loss(column_at(insertion, i), change, reasons[i]);
    return true;
}

/* Gives the column a value in each of the group's rows that has none from the dump. */
static bool complete_column(struct insertion *insertion, size_t index, struct error *error)
{
    struct other_column *column = column_at(insertion, index);
    if (column->info->auto_increment && !choose_next_id(insertion, column->info->name, error))
        return false;
    for (size_t i = 0; i < insertion->group.count; i++) {
        const struct change *change = insertion->group.items[i];
        const char **value = &change->add->details->values[index];
        bool is_unreadable = *value && strcmp(*value, UNREADABLE) == 0;
        if (is_unreadable)
            note_loss(column, change, "the dump's value is too long, or is an expression");
        if (is_unreadable || !*value)
            *value = fallback_for(insertion, column);
    }
    return true;
}

/* MySQL usually takes every value, so the ids are looked up only after a first try. */
static bool insert_completed(struct insertion *insertion, struct error *error)
{
    struct db *db = insertion->db;
    sql_insert_pairs(db_statement(db), &insertion->table->relation, &insertion->group);
    if (db->sql.length <= db->statement_max) {
        if (db_run(db, error))
            return true;
        if (error->kind != ERROR_REFUSED)
            return false;
    }
    for (size_t i = 0; i < insertion->table->columns.count; i++)
        if (column_at(insertion, i)->info->auto_increment &&
            !replace_taken_ids(insertion, i, error))
            return false;
    struct chunks insert = {.relation = &insertion->table->relation,
                            .items = &insertion->group,
                            .most = GROUP_ROWS,
                            .context = insertion,
                            .build = sql_insert_pairs,
                            .refused = insert_refused};
    return db_run_chunks(db, &insert, error);
}

/* Empties the group. */
static bool insert_group(struct insertion *insertion, struct error *error)
{
    if (insertion->group.count == 0)
        return true;
    bool ok = true;
    for (size_t i = 0; ok && i < insertion->table->columns.count; i++)
        ok = complete_column(insertion, i, error);
    ok = ok && insert_completed(insertion, error);
    for (size_t i = 0; i < insertion->group.count; i++)
        ((struct change *)insertion->group.items[i])->add->details->values = NULL;
    insertion->group.count = 0;
    arena_free(&insertion->arena);
    return ok;
}

/* db_write_rows knows what to make of a row that MySQL refuses. It may yet succeed, as when the
 * application has just taken the new id that was chosen for the row. */
static bool insert_as_new(struct insertion *insertion, struct batch *batch, struct error *error)
{
    const struct list *refused = &insertion->refused;
    const struct relation *relation = batch->relations[insertion->table->relation.index].relation;
    if (!db_write_rows(insertion->db, batch,
                       &(struct relation_batch){relation, .changes = *refused}, error))
        return false;
    for (size_t i = 0; i < refused->count; i++) {
        const struct change *change = refused->items[i];
        if (!change_inserts(change) || !change->add->details->saved_at)
            continue;
        for (size_t j = 0; j < insertion->table->columns.count; j++)
            note_loss(column_at(insertion, j), change, "MySQL took the row only as a new one");
    }
    return true;
}

bool db_restore_rows(struct db *db, struct other_columns *others, struct batch *batch,
                     struct relation_batch *relation_batch, struct error *error)
{
    const struct relation *relation = relation_batch->relation;
    struct insertion insertion = {db, others, others->tables.items[relation->index]};
    for (size_t i = 0; i < insertion.table->columns.count; i++)
        column_at(&insertion, i)->lost_uncommitted = 0;
    struct relation_batch rest = {relation}; /* what is left to db_write_rows */
    bool ok = true;
    size_t bytes = 0;
    for (size_t i = 0; ok && i < relation_batch->changes.count; i++) {
        struct change *change = relation_batch->changes.items[i];
        if (insertion.table->columns.count == 0 || !change_inserts(change) ||
            (relation->pairs.status.column.name && change->pair.rows > 0)) {
            list_append(&rest.changes, change);
            continue;
        }
        list_append(&insertion.group, change);
        ok = other_columns_load(others, change->add, &insertion.arena, &bytes, error);
        if (ok && (insertion.group.count == GROUP_ROWS || bytes > GROUP_BYTES)) {
            ok = insert_group(&insertion, error);
            bytes = 0;
        }
    }
    ok = ok && insert_group(&insertion, error) && db_write_rows(db, batch, &rest, error) &&
         insert_as_new(&insertion, batch, error);
    list_release(&rest.changes);
    list_release(&insertion.group);
    list_release(&insertion.refused);
    arena_free(&insertion.arena);
    return ok;
}

void other_columns_count_losses(struct other_columns *others)
{
    for (size_t i = 0; i < others->tables.count; i++) {
        const struct other_table *table = others->tables.items[i];
        for (size_t j = 0; j < table->columns.count; j++) {
            struct other_column *column = table->columns.items[j];
            column->lost += column->lost_uncommitted;
        }
    }
}

void other_columns_log_losses(const struct other_columns *others)
{
    for (size_t i = 0; i < others->tables.count; i++) {
        const struct other_table *table = others->tables.items[i];
        for (size_t j = 0; j < table->columns.count; j++) {
            const struct other_column *column = table->columns.items[j];
            if (column->lost > 0)
                log_warning("%s.%s has a new value, and not the dump's, in %" PRId64
                            " of the added rows. The first is %s",
                            table->relation.pairs.name, column->info->name, column->lost,
                            text_string(&column->example));
        }
    }
}
