/* Keeps MySQL's rows and counters right when one id comes in two spellings. No I/O.
 *
 * With mixed_case_ids, the application promises to spell each id one way. If it does send both
 * "Ann" and "ANN", Redis sees two ids, but a column that ignores case sees one. likesync then goes
 * by MySQL: a row belongs to every spelling of its ids. */
#include "model/batch.h"

#include <string.h>
#include <strings.h>

static int compare_ids(const struct id_rule *rule, const char *a, const char *b)
{
    return rule->mixed ? strcasecmp(a, b) : strcmp(a, b);
}

static bool has_mixed_pairs(const struct relation *relation)
{
    return relation->id_rule.mixed || relation->user_rule.mixed;
}

static int compare_pairs(const struct relation *relation, const struct pair *a,
                         const struct pair *b)
{
    int order = compare_ids(&relation->user_rule, a->user, b->user);
    return order ? order : compare_ids(&relation->id_rule, a->id, b->id);
}

struct pair *spellings_next_pair(const struct list *pairs, const struct relation *relation,
                                 const struct pair *row, size_t *at)
{
    if (!has_mixed_pairs(relation))
        return (*at)++ == 0 ? list_find(pairs, row, pair_compare) : NULL;
    while (*at < pairs->count) {
        struct pair *pair = pairs->items[(*at)++];
        if (compare_pairs(relation, pair, row) == 0)
            return pair;
    }
    return NULL;
}

struct total *spellings_next_total(const struct list *totals, const struct id_rule *rule,
                                   const char *value, size_t *at)
{
    struct id id;
    if (!rule->mixed)
        return (*at)++ == 0 && id_from_column(rule, value, &id)
                   ? list_find(totals, &(struct total){.id = id.text}, total_compare)
                   : NULL;
    while (value && *at < totals->count) {
        struct total *total = totals->items[(*at)++];
        if (strcasecmp(total->id, value) == 0)
            return total;
    }
    return NULL;
}

static int compare_targets_in_any_case(const void *a, const void *b)
{
    const struct total *left = *(void *const *)a;
    const struct total *right = *(void *const *)b;
    return strcasecmp(left->id, right->id);
}

static struct list sorted_copy(const struct list *list, int (*compare)(const void *, const void *))
{
    struct list copy = {0};
    for (size_t i = 0; i < list->count; i++)
        list_append(&copy, list->items[i]);
    list_sort(&copy, compare);
    return copy;
}

static void link_targets(const struct list *targets)
{
    struct list sorted = sorted_copy(targets, compare_targets_in_any_case);
    for (size_t i = sorted.count; i > 1; i--) {
        struct target *first = sorted.items[i - 2];
        struct target *second = sorted.items[i - 1];
        if (strcasecmp(first->total.id, second->total.id) != 0)
            continue;
        first->next_spelling = second;
        second->is_second_spelling = true;
        if (second->recount && !first->recount)
            first->least = second->least;
        first->recount = first->recount || second->recount;
        second->recount = false;
    }
    list_release(&sorted);
}

static const struct event *first_event(const struct change *change)
{
    return change->events.items[0];
}

/* Puts the spellings of a pair together, in the order of their first events. */
static int compare_changes(const void *a, const void *b)
{
    const struct event *left = first_event(*(void *const *)a);
    const struct event *right = first_event(*(void *const *)b);
    int order = compare_pairs(left->relation, *(void *const *)a, *(void *const *)b);
    return order ? order : entry_id_compare(left->entry, right->entry);
}

static void reject_pairs(struct batch *batch, const struct relation_batch *relation_batch)
{
    const char *reason = "an event just before it spells the same ids with other capitals";
    struct list sorted = sorted_copy(&relation_batch->changes, compare_changes);
    for (size_t i = 1; i < sorted.count; i++) {
        if (compare_pairs(relation_batch->relation, sorted.items[i - 1], sorted.items[i]) != 0)
            continue;
        batch_reject_change(batch, sorted.items[i], true, reason);
        batch_reject_change(batch, sorted.items[i], false, reason);
    }
    list_release(&sorted);
}

void spellings_resolve(struct batch *batch, struct relation_batch *relation_batch)
{
    if (relation_batch->relation->targets.mixed)
        link_targets(&relation_batch->targets);
    if (has_mixed_pairs(relation_batch->relation))
        reject_pairs(batch, relation_batch);
}
