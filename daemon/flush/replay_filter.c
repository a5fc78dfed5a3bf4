#include "flush/replay_filter.h"

void replay_filter_free(struct replay_filter *filter)
{
    list_release(&filter->dead);
    arena_free(&filter->arena);
}

void replay_filter_add_dead(struct replay_filter *filter, struct entry_id entry)
{
    struct entry_id *copy = arena_new(&filter->arena, sizeof *copy);
    *copy = entry;
    list_append(&filter->dead, copy);
    filter->sorted = false;
}

static int compare_entries(const void *a, const void *b)
{
    const struct entry_id *left = *(void *const *)a;
    const struct entry_id *right = *(void *const *)b;
    return entry_id_compare(*left, *right);
}

static void drop_dead_adds(const struct replay_filter *filter, struct list *events)
{
    size_t kept = 0;
    for (size_t i = 0; i < events->count; i++) {
        struct event *event = events->items[i];
        if (!event->adds || !list_find(&filter->dead, &event->entry, compare_entries))
            events->items[kept++] = event;
    }
    events->count = kept;
}

static void drop_dead_issues(const struct replay_filter *filter, struct list *events)
{
    size_t kept = 0;
    for (size_t i = 0; i < events->count; i++) {
        struct ticket_event *event = events->items[i];
        if (!event->user || !list_find(&filter->dead, &event->entry, compare_entries))
            events->items[kept++] = event;
    }
    events->count = kept;
}

static void drop_undone_forgets(const struct replay_filter *filter, struct list *admin_commands)
{
    size_t kept = 0;
    for (size_t i = 0; i < admin_commands->count; i++) {
        struct admin_command *order = admin_commands->items[i];
        if (order->kind != ADMIN_FORGET || entry_id_compare(order->entry, filter->undone_to) > 0)
            admin_commands->items[kept++] = order;
    }
    admin_commands->count = kept;
}

void replay_filter_apply(struct replay_filter *filter, struct batch *batch)
{
    if (!filter->sorted)
        list_sort(&filter->dead, compare_entries);
    filter->sorted = true;
    for (size_t i = 0; i < batch->model->relations.count; i++)
        drop_dead_adds(filter, &batch->relations[i].events);
    drop_dead_issues(filter, &batch->ticket_events);
    drop_undone_forgets(filter, &batch->admin_commands);
}
