#include "model/sieve.h"

void sieve_free(struct sieve *sieve)
{
    list_release(&sieve->dead);
    arena_free(&sieve->arena);
}

void sieve_add_dead(struct sieve *sieve, struct entry_id entry)
{
    struct entry_id *copy = arena_new(&sieve->arena, sizeof *copy);
    *copy = entry;
    list_append(&sieve->dead, copy);
    sieve->sorted = false;
}

static int compare_entries(const void *a, const void *b)
{
    const struct entry_id *left = *(void *const *)a;
    const struct entry_id *right = *(void *const *)b;
    return entry_id_compare(*left, *right);
}

static void drop_dead_adds(const struct sieve *sieve, struct list *events)
{
    size_t kept = 0;
    for (size_t i = 0; i < events->count; i++) {
        struct event *event = events->items[i];
        if (!event->adds || !list_find(&sieve->dead, &event->entry, compare_entries))
            events->items[kept++] = event;
    }
    events->count = kept;
}

static void drop_dead_issues(const struct sieve *sieve, struct list *events)
{
    size_t kept = 0;
    for (size_t i = 0; i < events->count; i++) {
        struct ticket_event *event = events->items[i];
        if (!event->user || !list_find(&sieve->dead, &event->entry, compare_entries))
            events->items[kept++] = event;
    }
    events->count = kept;
}

static void drop_undone_forgets(const struct sieve *sieve, struct list *orders)
{
    size_t kept = 0;
    for (size_t i = 0; i < orders->count; i++) {
        struct order *order = orders->items[i];
        if (order->kind != ORDER_FORGET || entry_id_compare(order->entry, sieve->undone_to) > 0)
            orders->items[kept++] = order;
    }
    orders->count = kept;
}

void sieve_apply(struct sieve *sieve, struct batch *batch)
{
    if (!sieve->sorted)
        list_sort(&sieve->dead, compare_entries);
    sieve->sorted = true;
    for (size_t i = 0; i < batch->model->relations.count; i++)
        drop_dead_adds(sieve, &batch->parts[i].events);
    drop_dead_issues(sieve, &batch->ticket_events);
    drop_undone_forgets(sieve, &batch->orders);
}
