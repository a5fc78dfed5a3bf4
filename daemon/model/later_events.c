#include "model/later_events.h"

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
                        const struct admin_command *forget)
{
    for (size_t i = 0; i < sequels->pairs.count; i++) {
        struct watched *pair = sequels->pairs.items[i];
        const struct event *event = pair->event;
        if ((strcmp(forget->id, event->id) == 0 &&
             admin_command_names_target(forget, event->relation)) ||
            (strcmp(forget->id, event->user) == 0 &&
             admin_command_names_user(forget, model, event->relation)))
            pair->last_undo = forget->entry;
    }
}

void sequels_read(struct sequels *sequels, const struct batch *batch)
{
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        for (size_t j = 0; j < batch->relations[i].events.count; j++) {
            const struct event *event = batch->relations[i].events.items[j];
            struct watched *pair = find(sequels, event);
            if (pair)
                *(event->adds ? &pair->last_add : &pair->last_undo) = event->entry;
        }
    }
    for (size_t i = 0; i < batch->admin_commands.count; i++)
        if (((const struct admin_command *)batch->admin_commands.items[i])->kind == ADMIN_FORGET)
            read_forget(sequels, batch->model, batch->admin_commands.items[i]);
}

bool sequels_overrule(struct sequels *sequels, const struct event *event)
{
    const struct watched *pair = find(sequels, event);
    return entry_id_compare(event->adds ? pair->last_undo : pair->last_add, event->entry) > 0;
}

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
        for (size_t j = 0; j < batch->relations[i].events.count; j++) {
            const struct event *event = batch->relations[i].events.items[j];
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
    for (size_t i = 0; i < batch->admin_commands.count; i++) {
        const struct admin_command *order = batch->admin_commands.items[i];
        if (order->kind != ADMIN_FORGET)
            continue;
        struct admin_command *copy = arena_new(&withdrawals->arena, sizeof *copy);
        *copy = *order;
        copy->id = arena_string(&withdrawals->arena, order->id);
        list_append(&withdrawals->forgets, copy);
        withdrawals->sorted = false;
    }
}

static int compare_event_pairs(const void *a, const void *b)
{
    const struct event *left = *(void *const *)a;
    const struct event *right = *(void *const *)b;
    if (left->relation != right->relation)
        return left->relation->index < right->relation->index ? -1 : 1;
    int order = id_compare(left->id, right->id);
    return order ? order : id_compare(left->user, right->user);
}

/* For list_sort and list_find: by type and id. */
static int admin_command_compare(const void *a, const void *b)
{
    const struct admin_command *left = *(void *const *)a;
    const struct admin_command *right = *(void *const *)b;
    int order = strcmp(left->type->name, right->type->name);
    return order ? order : id_compare(left->id, right->id);
}

static int compare_latest_first(const void *a, const void *b)
{
    const struct admin_command *left = *(void *const *)a;
    const struct admin_command *right = *(void *const *)b;
    int order = admin_command_compare(a, b);
    return order ? order : entry_id_compare(right->entry, left->entry);
}

static void sort(struct withdrawals *withdrawals)
{
    list_sort_unique(&withdrawals->undos, compare_event_pairs);
    list_sort(&withdrawals->forgets, compare_latest_first);
    list_keep_first_of_equals(&withdrawals->forgets, admin_command_compare);
    withdrawals->sorted = true;
}

static bool is_forgotten(const struct withdrawals *withdrawals, const char *type, const char *id,
                         struct entry_id since)
{
    struct admin_command key = {.type = &(struct type){type}, .id = id};
    const struct admin_command *forget =
        list_find(&withdrawals->forgets, &key, admin_command_compare);
    return forget && entry_id_compare(forget->entry, since) > 0;
}

bool withdrawals_cover(struct withdrawals *withdrawals, const struct model *model,
                       const struct event *event)
{
    if (!withdrawals->sorted)
        sort(withdrawals);
    return list_find(&withdrawals->undos, event, compare_event_pairs) ||
           is_forgotten(withdrawals, event->relation->type->name, event->id, event->entry) ||
           is_forgotten(withdrawals, model->user_type, event->user, event->entry);
}

static bool is_user_type(const struct model *model, const struct type *type)
{
    return strcmp(type->name, model->user_type) == 0;
}

/* Takes a word of a description, without the quotes of JSON and the escapes that those get. */
static struct span take_word(const char **at)
{
    struct span word = {*at + strspn(*at, " \"\\"), 0};
    word.length = strcspn(word.bytes, " \"\\");
    *at = word.bytes + word.length;
    return word;
}

/* The event may be malformed in any way, so each word counts as a name for the next. */
bool forget_covers_dead_letter(const struct admin_command *order, const struct model *model,
                               struct entry_id entry, const char *event)
{
    bool has_user = false;
    bool has_type = false;
    bool has_id = false;
    for (struct span name = take_word(&event); *event;) {
        struct span value = take_word(&event);
        has_user = has_user || (span_is(name, "user") && span_is(value, order->id));
        has_id = has_id || (span_is(name, "id") && span_is(value, order->id));
        has_type =
            has_type || (span_is(name, "type") && model_find_type(model, value) == order->type);
        name = value;
    }
    return entry_id_compare(entry, order->entry) < 0 &&
           ((has_type && has_id) || (has_user && is_user_type(model, order->type)));
}
