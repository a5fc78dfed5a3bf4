/* Regroups a batch's changes by the user whose counter they move. No I/O.
 *
 * If user 34 likes posts 65 and 66, which are both by user 7, then `users` gets a target 34 and
 * `authors` a target 7, each with those two changes. */
#include "model/batch.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A change that moves this user's counter, or with no change, a request to recount it. */
struct share {
    const char *user;
    struct change *change;
};

struct shares {
    struct batch *batch;
    const struct relation *counter;
    struct share *items;
    size_t count;
};

/* Skips an id that the table of users cannot have. */
static void add_share(struct shares *shares, const char *user, struct change *change)
{
    struct id id;
    if (!id_from_column(&shares->counter->id_rule, user, &id))
        return;
    if (strcmp(id.text, user) != 0)
        user = arena_string(&shares->batch->users_arena, id.text);
    shares->items[shares->count++] = (struct share){user, change};
}

static void add_shares(struct shares *shares, const struct relation_batch *relation_batch)
{
    const struct relation *relation = relation_batch->relation;
    for (size_t i = 0;
         relation_adds_to(relation, shares->counter) && i < relation_batch->targets.count; i++) {
        const struct target *target = relation_batch->targets.items[i];
        for (size_t j = 0; j < target->changes.count; j++) {
            struct change *change = target->changes.items[j];
            if (relation->users == shares->counter)
                add_share(shares, change->pair.user, change);
            if (relation->authors == shares->counter)
                add_share(shares, target->total.author, change);
        }
    }
}

static const char *user_at(const void *place)
{
    return ((const struct share *)*(void *const *)place)->user;
}

static uint64_t user_number(const void *share)
{
    return id_number(((const struct share *)share)->user);
}

static int compare_shares(const void *a, const void *b)
{
    return id_compare(user_at(a), user_at(b));
}

static int compare_shares_in_any_case(const void *a, const void *b)
{
    return strcasecmp(user_at(a), user_at(b));
}

/* Makes one target for each user. Where MySQL ignores case, that covers all spellings of an id. */
static void group_shares(struct shares *shares, struct relation_batch *users)
{
    struct arena *arena = &shares->batch->users_arena;
    int (*compare)(const void *, const void *) =
        shares->counter->targets.mixed ? compare_shares_in_any_case : compare_shares;
    struct list sorted = {0};
    for (size_t i = 0; i < shares->count; i++)
        list_append(&sorted, &shares->items[i]);
    if (shares->counter->id_rule.max)
        list_sort_by_number(&sorted, user_number);
    else
        list_sort(&sorted, compare);
    void **changes = arena_new(arena, shares->count * sizeof *changes);
    struct target *user = NULL;
    for (size_t i = 0; i < shares->count; i++) {
        const struct share *share = sorted.items[i];
        if (!user || compare(&sorted.items[i - 1], &sorted.items[i]) != 0) {
            user = arena_new(arena, sizeof *user);
            *user = (struct target){.total.id = share->user, .changes.items = changes + i};
            list_append_in(arena, &users->targets, user);
        }
        if (share->change)
            user->changes.items[user->changes.count++] = share->change;
        else
            user->recount = true;
    }
    list_release(&sorted);
}

void batch_drop_users(struct batch *batch)
{
    for (size_t i = 0; i < batch->model->user_counters.count; i++)
        batch->user_counters[i].targets = (struct list){0};
    arena_free(&batch->users_arena);
}

void batch_group_by_user(struct batch *batch)
{
    batch_drop_users(batch);
    const struct model *model = batch->model;
    size_t most = batch->admin_commands.count;
    for (size_t i = 0; i < model->relations.count; i++)
        most += 2 * batch->relations[i].changes.count;
    for (size_t i = 0; i < model->user_counters.count; i++) {
        const struct relation *counter = model->user_counters.items[i];
        struct shares shares = {batch, counter, memory_new((most + 1) * sizeof(struct share))};
        for (size_t j = 0; j < model->relations.count; j++)
            add_shares(&shares, &batch->relations[j]);
        for (size_t j = 0; j < batch->admin_commands.count; j++) {
            const struct admin_command *command = batch->admin_commands.items[j];
            if (command->relation == counter && !command->already_counted)
                add_share(&shares, command->id, NULL);
        }
        group_shares(&shares, &batch->user_counters[i]);
        free(shares.items);
    }
}

struct relation_batch *batch_part(const struct batch *batch, const struct relation *relation)
{
    return &(relation_is_user_counter(relation) ? batch->user_counters
                                                : batch->relations)[relation->index];
}
