#include "model/withdrawals.h"

void withdrawals_free(struct withdrawals *withdrawals)
{
    list_release(&withdrawals->undos);
    list_release(&withdrawals->forgets);
    arena_free(&withdrawals->arena);
}

void withdrawals_add_undos(struct withdrawals *withdrawals, const struct batch *batch)
{
    struct arena *arena = &withdrawals->arena;
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        for (size_t j = 0; j < batch->parts[i].events.count; j++) {
            const struct event *event = batch->parts[i].events.items[j];
            if (event->adds)
                continue;
            struct event *copy = arena_new(arena, sizeof *copy);
            *copy = (struct event){event->entry, event->relation, arena_string(arena, event->id),
                                   arena_string(arena, event->user)};
            list_append(&withdrawals->undos, copy);
            withdrawals->sorted = false;
        }
    }
}

void withdrawals_add_forgets(struct withdrawals *withdrawals, const struct batch *batch)
{
    for (size_t i = 0; i < batch->orders.count; i++) {
        const struct order *order = batch->orders.items[i];
        if (order->kind != ORDER_FORGET)
            continue;
        struct order *copy = arena_new(&withdrawals->arena, sizeof *copy);
        *copy = *order;
        copy->id = arena_string(&withdrawals->arena, order->id);
        list_append(&withdrawals->forgets, copy);
        withdrawals->sorted = false;
    }
}

static int compare_pairs(const void *a, const void *b)
{
    const struct event *left = *(void *const *)a;
    const struct event *right = *(void *const *)b;
    if (left->relation != right->relation)
        return left->relation->index < right->relation->index ? -1 : 1;
    int order = id_compare(left->id, right->id);
    return order ? order : id_compare(left->user, right->user);
}

static int compare_latest_first(const void *a, const void *b)
{
    const struct order *left = *(void *const *)a;
    const struct order *right = *(void *const *)b;
    int order = order_compare(a, b);
    return order ? order : entry_id_compare(right->entry, left->entry);
}

static void sort(struct withdrawals *withdrawals)
{
    list_sort_unique(&withdrawals->undos, compare_pairs);
    list_sort(&withdrawals->forgets, compare_latest_first);
    list_keep_first_of_equals(&withdrawals->forgets, order_compare);
    withdrawals->sorted = true;
}

static bool is_forgotten(const struct withdrawals *withdrawals, const char *type, const char *id,
                         struct entry_id since)
{
    struct order key = {.type = &(struct type){type}, .id = id};
    const struct order *forget = list_find(&withdrawals->forgets, &key, order_compare);
    return forget && entry_id_compare(forget->entry, since) > 0;
}

bool withdrawals_cover(struct withdrawals *withdrawals, const struct model *model,
                       const struct event *event)
{
    if (!withdrawals->sorted)
        sort(withdrawals);
    return list_find(&withdrawals->undos, event, compare_pairs) ||
           is_forgotten(withdrawals, event->relation->type->name, event->id, event->entry) ||
           is_forgotten(withdrawals, model->user_type, event->user, event->entry);
}
