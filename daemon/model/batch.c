/* Decodes stream entries into a batch, and merges them. batch.h has the rule, with examples. */
#include "model/batch.h"

#include <stdlib.h>
#include <string.h>

enum { REASON_MAX = 500 };

struct batch *batch_new(const struct model *model)
{
    struct batch *batch = memory_new(sizeof *batch);
    batch->model = model;
    batch->size_max = SIZE_MAX;
    batch->relations = arena_new(&batch->arena, model->relations.count * sizeof *batch->relations);
    for (size_t i = 0; i < model->relations.count; i++)
        batch->relations[i].relation = model->relations.items[i];
    batch->user_counters =
        arena_new(&batch->arena, model->user_counters.count * sizeof *batch->user_counters);
    for (size_t i = 0; i < model->user_counters.count; i++)
        batch->user_counters[i].relation = model->user_counters.items[i];
    return batch;
}

struct batch *batch_new_after(const struct model *model, const struct partition *partition,
                              struct entry_id after)
{
    struct batch *batch = batch_new(model);
    batch_begin_run(batch, partition, after);
    return batch;
}

void batch_begin_run(struct batch *batch, const struct partition *partition, struct entry_id after)
{
    batch->run = arena_new(&batch->arena, sizeof *batch->run);
    *batch->run = (struct run){partition, .after = after, .last = after};
    list_append_in(&batch->arena, &batch->runs, batch->run);
}

void batch_drop_run(struct batch *batch)
{
    batch->runs.count--;
    batch->run = batch->runs.count > 0 ? batch->runs.items[batch->runs.count - 1] : NULL;
}

struct run *batch_find_run(const struct batch *batch, const struct partition *partition)
{
    for (size_t i = 0; i < batch->runs.count; i++)
        if (((const struct run *)batch->runs.items[i])->partition == partition)
            return batch->runs.items[i];
    return NULL;
}

struct entry_id batch_latest_entry(const struct batch *batch)
{
    struct entry_id latest = {0};
    for (size_t i = 0; i < batch->runs.count; i++)
        latest = entry_id_max(latest, ((const struct run *)batch->runs.items[i])->last);
    return latest;
}

void batch_free(struct batch *batch)
{
    if (!batch)
        return;
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        list_release(&batch->relations[i].events);
        list_release(&batch->relations[i].changes);
        list_release(&batch->relations[i].targets);
    }
    list_release(&batch->admin_commands);
    list_release(&batch->dead_letters);
    arena_free(&batch->users_arena);
    arena_free(&batch->arena);
    free(batch);
}

/* Frees `description`. */
static struct dead_letter *add_dead_letter(struct batch *batch, const struct partition *partition,
                                           struct entry_id entry, struct text *description,
                                           const char *reason)
{
    char *printable = arena_copy(&batch->arena, reason, strnlen(reason, REASON_MAX));
    for (char *c = printable; *c; c++)
        if (*c < ' ' || *c > '~')
            *c = '?';

    struct dead_letter *dead_letter = arena_new(&batch->arena, sizeof *dead_letter);
    *dead_letter = (struct dead_letter){
        .partition = partition,
        .entry = entry,
        .event = arena_string(&batch->arena, text_string(description)),
        .reason = printable,
    };
    list_append(&batch->dead_letters, dead_letter);
    batch->dead_letter_bytes += description->length + strlen(printable);
    text_free(description);
    return dead_letter;
}

static bool add_admin_command(struct batch *batch, struct entry_id entry,
                              const struct fields *fields, struct error *error)
{
    struct admin_command *command = arena_new(&batch->arena, sizeof *command);
    batch->admin_command_count++;
    batch->run->admin_command_count++;
    if (!admin_command_decode(batch->model, entry, fields, &batch->arena, command, error) ||
        !admin_command_place(batch->model, batch->run->partition, fields, command, error))
        return false;
    list_append(&batch->admin_commands, command);
    return true;
}

static bool add_event(struct batch *batch, struct entry_id entry, const struct fields *fields,
                      struct error *error)
{
    struct event *event = arena_new(&batch->arena, sizeof *event);
    if (!event_decode(batch->model, entry, fields, &batch->arena, event, error) ||
        !partition_check(batch->model, batch->run->partition, event->id, error))
        return false;
    list_append(&batch->relations[event->relation->index].events, event);
    batch_estimate_memory(batch, event);
    return true;
}

static bool add_ticket_event(struct batch *batch, const struct entry *entry, struct error *error)
{
    struct ticket_event *event = arena_new(&batch->arena, sizeof *event);
    if (!ticket_event_decode(batch->model, entry, &batch->arena, event, error) ||
        !partition_check(batch->model, batch->run->partition, event->ticket, error))
        return false;
    list_append_in(&batch->arena, &batch->ticket_events, event);
    return true;
}

void batch_add(struct batch *batch, const struct entry *entry)
{
    struct fields fields;
    struct error problem;
    bool readable = fields_read(batch->model, entry, &fields, &problem);
    bool is_command = readable && is_admin_command_name(fields.op);
    batch->closed = batch->closed || (batch->admin_command_count > 0 && !is_command);
    if (batch->closed)
        return;
    batch->entry_count++;
    batch->run->last = entry->id;
    if (batch->run->entry_count++ == 0)
        batch->run->first = entry->id;
    if (readable &&
        (is_command ? add_admin_command : add_event)(batch, entry->id, &fields, &problem))
        return;
    /* A ticket's entry has no `type`, so fields_read refuses it. Trying tickets last keeps that
     * check off the path of likes. */
    if (!readable && is_ticket_entry(entry) && add_ticket_event(batch, entry, &problem))
        return;
    struct text description = {0};
    entry_describe(entry, &description);
    add_dead_letter(batch, batch->run->partition, entry->id, &description, problem.text);
}

void batch_add_event(struct batch *batch, const struct event *event)
{
    struct event *copy = arena_new(&batch->arena, sizeof *copy);
    *copy = *event;
    copy->id = arena_string(&batch->arena, event->id);
    copy->user = arena_string(&batch->arena, event->user);
    if (event->details) {
        copy->details = arena_new(&batch->arena, sizeof *copy->details);
        *copy->details = *event->details;
    }
    list_append(&batch->relations[event->relation->index].events, copy);
    batch->entry_count++;
}

static int compare_events(const void *a, const void *b)
{
    const struct event *left = *(void *const *)a;
    const struct event *right = *(void *const *)b;
    int order = id_compare(left->id, right->id);
    order = order ? order : id_compare(left->user, right->user);
    return order ? order : entry_id_compare(left->entry, right->entry);
}

static uint64_t target_number(const void *event)
{
    return id_number(((const struct event *)event)->id);
}

static uint64_t user_number(const void *event)
{
    return id_number(((const struct event *)event)->user);
}

/* Sorts by target and user. Each pair's events were added in stream order, and stay so. */
static void sort_events(const struct relation *relation, struct list *events)
{
    if (relation->id_rule.max && relation->user_rule.max) {
        list_sort_by_number(events, user_number);
        list_sort_by_number(events, target_number);
    } else {
        list_sort(events, compare_events);
    }
}

/* The merge rule: sets `clears` and `add` from the events that are not dead letters. */
static void merge_events(struct change *change)
{
    change->clears = false;
    change->add = NULL;
    for (size_t i = 0; i < change->events.count; i++) {
        struct event *event = change->events.items[i];
        if (event->dead)
            continue;
        change->clears = change->clears || !event->adds;
        if (!event->adds || !change->add)
            change->add = event->adds ? event : NULL;
    }
}

/* Makes one change for each pair. The events must be sorted. */
static void group_events(struct relation_batch *relation_batch, struct arena *arena)
{
    struct change *change = NULL;
    for (size_t i = 0; i < relation_batch->events.count; i++) {
        const struct event *event = relation_batch->events.items[i];
        if (!change || strcmp(event->id, change->pair.id) != 0 ||
            strcmp(event->user, change->pair.user) != 0) {
            change = arena_new(arena, sizeof *change);
            change->pair = (struct pair){.id = event->id, .user = event->user};
            change->events = list_slice(&relation_batch->events, i, 0);
            list_append(&relation_batch->changes, change);
        }
        change->events.count++;
    }
}

/* Merges each change, and makes one target for each run of changes with the same id. */
static void group_changes(struct relation_batch *relation_batch, struct arena *arena)
{
    struct target *target = NULL;
    for (size_t i = 0; i < relation_batch->changes.count; i++) {
        struct change *change = relation_batch->changes.items[i];
        merge_events(change);
        if (!target || strcmp(change->pair.id, target->total.id) != 0) {
            target = arena_new(arena, sizeof *target);
            target->total.id = change->pair.id;
            target->changes = list_slice(&relation_batch->changes, i, 0);
            list_append(&relation_batch->targets, target);
        }
        target->changes.count++;
    }
}

/* Marks each target that an admin command names, after adding those that have no events. */
static void mark_recounts(struct batch *batch, struct relation_batch *relation_batch)
{
    struct list named = {0};
    for (size_t i = 0; i < batch->admin_commands.count; i++) {
        const struct admin_command *command = batch->admin_commands.items[i];
        struct target key = {.total.id = command->id};
        if (admin_command_names_target(command, relation_batch->relation) &&
            !list_find(&relation_batch->targets, &key, total_compare))
            list_append(&named, memcpy(arena_new(&batch->arena, sizeof key), &key, sizeof key));
    }
    list_sort_unique(&named, total_compare);
    for (size_t i = 0; i < named.count; i++)
        list_append(&relation_batch->targets, named.items[i]);
    if (named.count > 0)
        list_sort(&relation_batch->targets, total_compare);
    list_release(&named);

    for (size_t i = 0; i < batch->admin_commands.count; i++) {
        const struct admin_command *command = batch->admin_commands.items[i];
        if (!admin_command_names_target(command, relation_batch->relation) ||
            command->already_counted)
            continue;
        struct target *target =
            list_find(&relation_batch->targets, &(struct total){.id = command->id}, total_compare);
        if (!target->recount || command->least != LEAST_COUNTER)
            target->least = command->least;
        target->recount = true;
    }
}

void batch_merge(struct batch *batch)
{
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        struct relation_batch *relation_batch = &batch->relations[i];
        sort_events(relation_batch->relation, &relation_batch->events);
        group_events(relation_batch, &batch->arena);
        group_changes(relation_batch, &batch->arena);
        mark_recounts(batch, relation_batch);
        spellings_resolve(batch, relation_batch);
    }
    batch->tickets =
        ticket_events_merge(batch->model->tickets, &batch->ticket_events, &batch->arena);
    batch->merged = true;
}

static void reject_event(struct batch *batch, struct event *event, const char *reason)
{
    event->dead = true;
    struct text description = {0};
    event_describe(event, &description);
    const struct partition *partition = partition_of(batch->model, event->id);
    add_dead_letter(batch, partition, event->entry, &description, reason)->retried = event->retried;
}

void batch_reject_change(struct batch *batch, struct change *change, bool adds, const char *reason)
{
    for (size_t i = 0; i < change->events.count; i++) {
        struct event *event = change->events.items[i];
        if (event->adds == adds && !event->dead)
            reject_event(batch, event, reason);
    }
    merge_events(change);
}

void batch_reject_event(struct batch *batch, struct change *change, struct event *event,
                        const char *reason)
{
    if (reason)
        reject_event(batch, event, reason);
    event->dead = true;
    merge_events(change);
}

void batch_reject_admin_command(struct batch *batch, const struct admin_command *command,
                                const char *reason)
{
    struct text description = {0};
    text_format(&description, "op %s type %s id %s", admin_command_kind_name(command->kind),
                command->type->name, command->id);
    add_dead_letter(batch, command->partition, command->entry, &description, reason);
}

void batch_reject_ticket(struct batch *batch, struct ticket_event *event, const char *reason)
{
    event->dead = true;
    struct text description = {0};
    ticket_event_describe(event, &description);
    add_dead_letter(batch, partition_of(batch->model, event->ticket), event->entry, &description,
                    reason);
}

void changes_prefetch(const struct list *changes)
{
    for (size_t i = 0; i < changes->count; i++) {
        const struct change *change = changes->items[i];
        __builtin_prefetch(change->add);
        __builtin_prefetch(change->pair.user);
    }
}

bool change_deletes(const struct change *change)
{
    return change->pair.active && change->clears;
}

bool change_inserts(const struct change *change)
{
    return change->add && (!change->pair.active || change->clears);
}

struct event *change_event(const struct change *change, bool adds)
{
    for (size_t i = change->events.count; !adds && i > 0; i--) {
        struct event *event = change->events.items[i - 1];
        if (!event->adds && !event->dead)
            return event;
    }
    return change->add;
}

bool change_looks_new(const struct change *change)
{
    return change->add && !change->clears && !change->add->repeats && !change->add->imported;
}

int change_delta(const struct change *change)
{
    return (change_inserts(change) && !change->add->imported) - change_deletes(change);
}

void batch_apply(struct batch *batch)
{
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        for (size_t j = 0; j < batch->relations[i].changes.count; j++) {
            struct change *change = batch->relations[i].changes.items[j];
            change->gain = change_inserts(change) - change_deletes(change);
            batch->rows_added += change_inserts(change);
            batch->rows_removed += change_deletes(change);
            if (change_inserts(change)) {
                change->pair.active = true;
                change->pair.since_ms = change->add->at_ms;
            } else if (change_deletes(change)) {
                change->pair.active = false;
            }
        }
    }
}

static uint64_t total_number(const void *total)
{
    return id_number(((const struct total *)total)->id);
}

struct list batch_list_authors(const struct batch *batch, struct arena *arena)
{
    struct list authors = {0};
    if (batch->model->received.app_managed)
        return authors;
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        for (size_t j = 0; j < batch->relations[i].targets.count; j++) {
            const struct target *target = batch->relations[i].targets.items[j];
            if (!target->total.author)
                continue;
            struct total *author = arena_new(arena, sizeof *author);
            *author = (struct total){.id = target->total.author, .count = target->count_change};
            list_append_in(arena, &authors, author);
        }
    }
    /* Sum each author's totals into the first of them. */
    if (authors.count > 0 && batch->model->received.relation->user_rule.max)
        list_sort_by_number(&authors, total_number);
    else
        list_sort(&authors, total_compare);
    for (size_t i = authors.count; i > 1; i--)
        if (total_compare(&authors.items[i - 2], &authors.items[i - 1]) == 0)
            ((struct total *)authors.items[i - 2])->count +=
                ((const struct total *)authors.items[i - 1])->count;
    list_keep_first_of_equals(&authors, total_compare);
    return authors;
}
