/* Relations that exclude each other. Up and down votes may share a table whose unique key allows
 * one row for a user and a post. Then the order of a pair's events matters across relations too. */
#include "flush/commit.h"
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

static bool excludes(const struct relation *relation, const struct relation *other)
{
    const struct pair_table *a = &relation->pairs;
    const struct pair_table *b = &other->pairs;
    /* Relations with a status column can be active in the same row. */
    if (a == b || strcmp(a->name, b->name) != 0 || a->status.column.name || b->status.column.name)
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

bool db_reject_if_excluded(struct db *db, struct batch *batch, struct change *change,
                           bool *rejected, struct error *error)
{
    *rejected = false;
    for (size_t i = 0; !*rejected && i < batch->model->relations.count; i++) {
        const struct relation *other = batch->model->relations.items[i];
        struct pair pair = change->pair;
        void *only = &pair;
        if (!excludes(change->add->relation, other))
            continue;
        if (!db_read_pairs(db, other, &(struct list){&only, .count = 1}, error))
            return false;
        *rejected = pair.active;
        if (*rejected)
            reject(batch, change, change->add, other);
    }
    return true;
}
