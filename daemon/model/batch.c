#include "model/batch.h"

#include <stdlib.h>
#include <string.h>

enum { REASON_MAX = 500 };

struct batch *batch_new(const struct model *model, struct entry_id after)
{
    struct batch *batch = memory_new(sizeof *batch);
    batch->model = model;
    batch->after = batch->last = after;
    batch->parts = arena_new(&batch->arena, model->relations.count * sizeof *batch->parts);
    for (size_t i = 0; i < model->relations.count; i++)
        batch->parts[i].relation = model->relations.items[i];
    return batch;
}

void batch_free(struct batch *batch)
{
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        list_release(&batch->parts[i].events);
        list_release(&batch->parts[i].changes);
        list_release(&batch->parts[i].targets);
    }
    list_release(&batch->dead_letters);
    arena_free(&batch->arena);
    free(batch);
}

/* Takes the description, and frees it. */
static void add_dead_letter(struct batch *batch, struct entry_id entry, struct text *description,
                            const char *reason)
{
    char *printable = arena_copy(&batch->arena, reason, strnlen(reason, REASON_MAX));
    for (char *c = printable; *c; c++)
        if (*c < ' ' || *c > '~')
            *c = '?';

    struct dead_letter *letter = arena_new(&batch->arena, sizeof *letter);
    *letter = (struct dead_letter){
        .entry = entry,
        .event = arena_string(&batch->arena, text_string(description)),
        .reason = printable,
    };
    list_append(&batch->dead_letters, letter);
    batch->dead_letter_bytes += description->length + strlen(printable);
    text_free(description);
}

void batch_add(struct batch *batch, const struct entry *entry)
{
    batch->last = entry->id;
    batch->entry_count++;

    struct event *event = arena_new(&batch->arena, sizeof *event);
    struct error problem;
    if (event_decode(batch->model, entry, &batch->arena, event, &problem)) {
        list_append(&batch->parts[event->relation->index].events, event);
    } else {
        struct text description = {0};
        entry_describe(entry, &description);
        add_dead_letter(batch, entry->id, &description, problem.text);
    }
}

static int compare_events(const void *a, const void *b)
{
    const struct event *left = *(void *const *)a;
    const struct event *right = *(void *const *)b;
    int order = id_compare(left->id, right->id);
    order = order ? order : id_compare(left->user, right->user);
    return order ? order : entry_id_compare(left->entry, right->entry);
}

static void reduce(struct change *change)
{
    change->clears = change->adds = false;
    for (size_t i = 0; i < change->events.count; i++) {
        const struct event *event = change->events.items[i];
        if (event->set_aside)
            continue;
        if (event->adds && !change->adds)
            change->at_ms = event->at_ms;
        change->clears = change->clears || !event->adds;
        change->adds = event->adds;
    }
}

static void group_events(struct part *part, struct arena *arena)
{
    struct change *change = NULL;
    for (size_t i = 0; i < part->events.count; i++) {
        const struct event *event = part->events.items[i];
        if (!change || strcmp(event->id, change->pair.id) != 0 ||
            strcmp(event->user, change->pair.user) != 0) {
            change = arena_new(arena, sizeof *change);
            change->pair = (struct pair){.id = event->id, .user = event->user};
            change->events = list_slice(&part->events, i, 0);
            list_append(&part->changes, change);
        }
        change->events.count++;
    }
}

static void group_changes(struct part *part, struct arena *arena)
{
    struct target *target = NULL;
    for (size_t i = 0; i < part->changes.count; i++) {
        struct change *change = part->changes.items[i];
        reduce(change);
        if (!target || strcmp(change->pair.id, target->tally.id) != 0) {
            target = arena_new(arena, sizeof *target);
            target->tally.id = change->pair.id;
            target->changes = list_slice(&part->changes, i, 0);
            list_append(&part->targets, target);
        }
        target->changes.count++;
    }
}

void batch_merge(struct batch *batch)
{
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        list_sort(&batch->parts[i].events, compare_events);
        group_events(&batch->parts[i], &batch->arena);
        group_changes(&batch->parts[i], &batch->arena);
    }
}

void batch_set_aside(struct batch *batch, struct change *change, bool adds, const char *reason)
{
    for (size_t i = 0; i < change->events.count; i++) {
        struct event *event = change->events.items[i];
        if (event->adds != adds || event->set_aside)
            continue;
        event->set_aside = true;
        struct text description = {0};
        event_describe(event, &description);
        add_dead_letter(batch, event->entry, &description, reason);
    }
    reduce(change);
}

bool change_deletes(const struct change *change)
{
    return change->pair.holds && change->clears;
}

bool change_inserts(const struct change *change)
{
    return change->adds && (!change->pair.holds || change->clears);
}

int change_delta(const struct change *change)
{
    return change_inserts(change) - change_deletes(change);
}

void batch_apply(struct batch *batch)
{
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        for (size_t j = 0; j < batch->parts[i].changes.count; j++) {
            struct change *change = batch->parts[i].changes.items[j];
            if (change_inserts(change)) {
                change->pair.holds = true;
                change->pair.since_ms = change->at_ms;
            } else if (change_deletes(change)) {
                change->pair.holds = false;
            }
        }
    }
}
