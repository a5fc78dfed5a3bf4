#include "model/login.h"

#include <inttypes.h>
#include <string.h>

#define ISSUE "ticket_issue"
#define LOGOUT "ticket_logout"

const struct ticket_table *row_cache_tickets(const struct row_cache *cache)
{
    return cache->columns.count == 0 ? (const struct ticket_table *)cache : NULL;
}

int row_key_compare(const void *a, const void *b)
{
    const struct row_key *left = *(void *const *)a;
    const struct row_key *right = *(void *const *)b;
    return id_compare(left->id, right->id);
}

bool is_ticket_entry(const struct entry *entry)
{
    struct span op = entry_field(entry, "op");
    return span_is(op, ISSUE) || span_is(op, LOGOUT);
}

bool ticket_event_decode(const struct model *model, const struct entry *entry, struct arena *arena,
                         struct ticket_event *event, struct error *error)
{
    const struct ticket_table *table = model->tickets;
    *event = (struct ticket_event){entry->id};
    if (!table)
        return FAIL(error, ERROR_INPUT, "the config has no setting `tickets`");
    if (!field_read_id(TICKET_FIELD, &table->cache.id_rule, entry_field(entry, TICKET_FIELD), arena,
                       &event->ticket, error))
        return false;
    if (span_is(entry_field(entry, "op"), LOGOUT))
        return true;
    if (!field_read_id("user", &table->user_rule, entry_field(entry, "user"), arena, &event->user,
                       error))
        return false;
    const struct time_column *time = &table->expiry;
    uint64_t expiry_ms = 0;
    if (!span_to_number(entry_field(entry, "expiry"), (uint64_t)time->max_ms, &expiry_ms) ||
        (int64_t)expiry_ms < time->min_ms)
        return FAIL(error, ERROR_INPUT,
                    "expiry must be epoch milliseconds from %" PRId64 " to %" PRId64, time->min_ms,
                    time->max_ms);
    event->expiry_ms = (int64_t)expiry_ms;
    return true;
}

void ticket_event_describe(const struct ticket_event *event, struct text *text)
{
    text_format(text, "op %s " TICKET_FIELD " " TICKET_HIDDEN, event->user ? ISSUE : LOGOUT);
    if (event->user)
        text_format(text, " user %s expiry %" PRId64, event->user, event->expiry_ms);
}

static int compare_ticket_events(const void *a, const void *b)
{
    const struct ticket_event *left = *(void *const *)a;
    const struct ticket_event *right = *(void *const *)b;
    int order = id_compare(left->ticket, right->ticket);
    return order ? order : entry_id_compare(left->entry, right->entry);
}

struct list ticket_events_merge(const struct ticket_table *table, struct list *events,
                                struct arena *arena)
{
    struct list changes = {0};
    struct ticket_change *change = NULL;
    list_sort(events, compare_ticket_events);
    for (size_t i = 0; i < events->count; i++) {
        struct ticket_event *event = events->items[i];
        if (!change || strcmp(event->ticket, change->ticket.key.id) != 0) {
            change = arena_new(arena, sizeof *change);
            change->ticket.key = (struct row_key){&table->cache, event->ticket};
            list_append_in(arena, &changes, change);
        }
        struct ticket_event **first = event->user ? &change->issue : &change->logout;
        *first = *first ? *first : event;
    }
    return changes;
}
