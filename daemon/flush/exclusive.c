/* Relations that exclude each other. Up and down votes may share a table whose unique key allows
 * one row for a user and a post. Then the order of a pair's events matters across relations too. */
#include "flush/commit.h"
#include "mysql/sql.h"
#include "tables/clauses.h"
#include "tables/read.h"

#include <string.h>
#include <strings.h>

/* Whether the two relations' rows for one pair have the same value in this column. */
static bool agree_on(const struct pair_table *a, const struct pair_table *b, const char *column)
{
    const struct constant *left = constant_find(&a->where, column);
    const struct constant *right = constant_find(&b->where, column);
    return (left && right && strcmp(left->value, right->value) == 0) ||
           (strcasecmp(column, a->target.name) == 0 && strcasecmp(column, b->target.name) == 0) ||
           (strcasecmp(column, a->user.name) == 0 && strcasecmp(column, b->user.name) == 0);
}

/* If not, the two relations can be active in the same row, each with its own status column. */
static bool have_separate_rows(const struct pair_table *a, const struct pair_table *b)
{
    for (size_t i = 0; i < a->where.count; i++) {
        const char *column = ((const struct constant *)a->where.items[i])->column.name;
        if (constant_find(&b->where, column) && !agree_on(a, b, column))
            return true;
    }
    return false;
}

static bool excludes(const struct relation *relation, const struct relation *other)
{
    const struct pair_table *a = &relation->pairs;
    const struct pair_table *b = &other->pairs;
    if (strcmp(a->name, b->name) != 0 || !have_separate_rows(a, b))
        return false;
    for (size_t i = 0; i < a->info.indexes.count; i++) {
        const struct index_info *index = a->info.indexes.items[i];
        bool collides = index->unique;
        for (size_t j = 0; collides && j < index->columns.count; j++)
            collides = agree_on(a, b, index->columns.items[j]);
        if (collides)
            return true;
    }
    return false;
}

bool relation_is_exclusive(const struct model *model, const struct relation *relation)
{
    for (size_t i = 0; i < model->relations.count; i++)
        if (excludes(relation, model->relations.items[i]))
            return true;
    return false;
}

/* A repeated add was stored once before, so the other relation's row comes from a later event. */
static void reject(struct batch *batch, struct change *change, struct event *add,
                   const struct relation *other)
{
    struct error reason;
    error_set(&reason, ERROR_REFUSED,
              "table %s allows one row for the pair, and it has one for %s: send %s first",
              other->pairs.name, other->name, other->undo_verb);
    batch_reject_event(batch, change, add, batch->repeated ? NULL : reason.text);
}

static struct change *find_change(const struct relation_batch *relation_batch,
                                  const struct event *event)
{
    return list_find(&relation_batch->changes, &(struct pair){event->id, event->user},
                     pair_compare);
}

static void apply_in_order(struct batch *batch, struct event *event)
{
    struct change *change = find_change(&batch->relations[event->relation->index], event);
    for (size_t i = 0; event->adds && i < batch->model->relations.count; i++) {
        const struct relation_batch *other = &batch->relations[i];
        const struct change *rival = find_change(other, event);
        if (rival && rival->active_so_far && excludes(event->relation, other->relation)) {
            reject(batch, change, event, other->relation);
            return;
        }
    }
    change->active_so_far = event->adds;
}

static int compare_entries(const void *a, const void *b)
{
    const struct event *left = *(void *const *)a;
    const struct event *right = *(void *const *)b;
    return entry_id_compare(left->entry, right->entry);
}

void batch_reject_excluded_adds(struct batch *batch)
{
    struct list events = {0};
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        const struct relation_batch *relation_batch = &batch->relations[i];
        if (!relation_is_exclusive(batch->model, relation_batch->relation))
            continue;
        for (size_t j = 0; j < relation_batch->changes.count; j++) {
            struct change *change = relation_batch->changes.items[j];
            change->active_so_far = change->pair.active;
        }
        for (size_t j = 0; j < relation_batch->events.count; j++)
            if (!((const struct event *)relation_batch->events.items[j])->dead)
                list_append(&events, relation_batch->events.items[j]);
    }
    list_sort(&events, compare_entries);
    for (size_t i = 0; i < events.count; i++)
        apply_in_order(batch, events.items[i]);
    list_release(&events);
}

/* Moves the other relation's inactive row to the change's relation, where it is inactive too. */
static bool take_over_row(struct db *db, struct change *change, const struct pair_table *other,
                          struct error *error)
{
    const struct pair_table *table = &change->add->relation->pairs;
    void *only = change;
    struct text *sql = db_statement(db);
    sql_add(sql, "UPDATE %n SET ", table->name);
    sql_add_status(sql, &table->status, false);
    for (size_t i = 0; i < table->where.count; i++) {
        const struct constant *constant = table->where.items[i];
        sql_add(sql, ", %n = %v", constant->column.name, &constant->column, constant->value);
    }
    sql_add(sql, " WHERE ");
    sql_add_own_rows(sql, other);
    sql_add(sql, "(");
    sql_add_is_active(sql, &other->status);
    sql_add(sql, ") IS NOT TRUE AND ");
    sql_add_pairs(sql, other, &(struct list){&only, .count = 1});
    if (!db_run(db, error))
        return error->kind == ERROR_REFUSED;
    change->pair.rows = (int)db->affected;
    return true;
}

bool db_resolve_exclusion(struct db *db, struct batch *batch, struct change *change, bool *resolved,
                          struct error *error)
{
    const struct relation *relation = change->add->relation;
    *resolved = false;
    for (size_t i = 0; !*resolved && i < batch->model->relations.count; i++) {
        const struct relation *other = batch->model->relations.items[i];
        struct pair pair = change->pair;
        void *only = &pair;
        if (!excludes(relation, other))
            continue;
        if (!db_read_pairs(db, other, &(struct list){&only, .count = 1}, error))
            return false;
        /* In a repeated batch, the other relation may be about to reactivate its row. */
        const struct change *rival = find_change(&batch->relations[i], change->add);
        if (pair.active) {
            reject(batch, change, change->add, other);
            *resolved = true;
        } else if (pair.rows > 0 && change->pair.rows == 0 && relation->pairs.status.column.name &&
                   !(rival && rival->add)) {
            if (!take_over_row(db, change, &other->pairs, error))
                return false;
            *resolved = change->pair.rows > 0;
        }
    }
    return true;
}
