#include "model/sequels.h"

#include <string.h>

struct watched {
    const struct event *event; /* names the pair */
    struct entry_id last_add, last_undo;
};

static int compare_pairs(const void *a, const void *b)
{
    const struct event *left = ((const struct watched *)*(void *const *)a)->event;
    const struct event *right = ((const struct watched *)*(void *const *)b)->event;
    if (left->relation != right->relation)
        return left->relation->index < right->relation->index ? -1 : 1;
    int order = id_compare(left->id, right->id);
    return order ? order : id_compare(left->user, right->user);
}

static struct watched *find(struct sequels *sequels, const struct event *event)
{
    if (!sequels->sorted)
        list_sort_unique(&sequels->pairs, compare_pairs);
    sequels->sorted = true;
    return list_find(&sequels->pairs, &(struct watched){event}, compare_pairs);
}

void sequels_free(struct sequels *sequels)
{
    arena_free(&sequels->arena);
}

void sequels_watch(struct sequels *sequels, const struct event *event)
{
    struct watched *pair = arena_new(&sequels->arena, sizeof *pair);
    pair->event = event;
    list_append_in(&sequels->arena, &sequels->pairs, pair);
}

static void read_forget(struct sequels *sequels, const struct model *model,
                        const struct order *forget)
{
    for (size_t i = 0; i < sequels->pairs.count; i++) {
        struct watched *pair = sequels->pairs.items[i];
        const struct event *event = pair->event;
        if ((strcmp(forget->id, event->id) == 0 && order_names_target(forget, event->relation)) ||
            (strcmp(forget->id, event->user) == 0 &&
             order_names_user(forget, model, event->relation)))
            pair->last_undo = forget->entry;
    }
}

void sequels_read(struct sequels *sequels, const struct batch *batch)
{
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        for (size_t j = 0; j < batch->parts[i].events.count; j++) {
            const struct event *event = batch->parts[i].events.items[j];
            struct watched *pair = find(sequels, event);
            if (pair)
                *(event->adds ? &pair->last_add : &pair->last_undo) = event->entry;
        }
    }
    for (size_t i = 0; i < batch->orders.count; i++)
        if (((const struct order *)batch->orders.items[i])->kind == ORDER_FORGET)
            read_forget(sequels, batch->model, batch->orders.items[i]);
}

bool sequels_overrule(struct sequels *sequels, const struct event *event)
{
    const struct watched *pair = find(sequels, event);
    return entry_id_compare(event->adds ? pair->last_undo : pair->last_add, event->entry) > 0;
}
