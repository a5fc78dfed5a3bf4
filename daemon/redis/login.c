#include "redis/login.h"

#include "base/fault.h"
#include "redis/call.h"

enum { CALL_SIZE = 250, CALL_BYTES = 256 * 1024 };

bool redis_read_asked(struct redis *redis, int64_t term, const struct row_cache *cache,
                      struct arena *arena, struct list *keys, struct error *error)
{
    redis_begin_fenced(redis, "_asked", term);
    redis_add(redis, cache->name);
    redis_add_number(redis, CALL_SIZE);
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;
    for (size_t i = 0; i < reply_count(reply); i += 2) {
        struct row_key *key = arena_new(arena, sizeof *key);
        *key = (struct row_key){cache, arena_string(arena, reply_string(reply_at(reply, i))),
                                arena_string(arena, reply_string(reply_at(reply, i + 1)))};
        list_append_in(arena, keys, key);
    }
    list_sort(keys, row_key_compare);
    return reply_check(reply, error);
}

static void begin_fill(struct redis *redis, const char *name, const struct fill *fill)
{
    redis_begin_fenced(redis, name, fill->term);
    redis_add(redis, fill->snapshot.epoch.text);
    redis_add_entry(redis, fill->snapshot.position);
}

static void add_row(struct redis *redis, const struct cached_row *row)
{
    size_t count = row->cells ? row->key.cache->columns.count : 0;
    struct text field = {0};
    redis_add(redis, row->key.id);
    redis_add(redis, row->key.mark);
    redis_add_number(redis, (int64_t)count);
    for (size_t i = 0; i < count; i++) {
        const struct cell *cell = &row->cells[i];
        text_clear(&field);
        text_add(&field, cell->too_long ? "long" : cell->value.bytes ? "=" : "null");
        if (cell->value.bytes)
            text_add_span(&field, cell->value);
        redis_add_span(redis, (struct span){field.bytes, field.length});
    }
    text_free(&field);
}

bool redis_fill_rows(struct redis *redis, const struct fill *fill, const struct list *rows,
                     struct error *error)
{
    for (size_t i = 0; i < rows->count;) {
        begin_fill(redis, "_fill_rows", fill);
        redis_add(redis, ((const struct row_key *)rows->items[i])->cache->name);
        while (i < rows->count && redis_command_size(redis) < CALL_BYTES)
            add_row(redis, rows->items[i++]);
        if (!redis_call(redis, error))
            return false;
    }
    return true;
}

static void add_ticket(struct redis *redis, const struct ticket *ticket, bool logged_out)
{
    redis_add(redis, ticket->key.id);
    redis_add(redis, !ticket->user ? "absent" : logged_out ? "out" : "valid");
    redis_add(redis, ticket->user ? ticket->user : "");
    redis_add_number(redis, ticket->expiry_ms);
}

bool redis_fill_tickets(struct redis *redis, const struct fill *fill, const struct list *tickets,
                        struct error *error)
{
    begin_fill(redis, "_fill_tickets", fill);
    for (size_t i = 0; i < tickets->count; i++) {
        const struct ticket *ticket = tickets->items[i];
        redis_add(redis, ticket->key.mark);
        add_ticket(redis, ticket, ticket->logged_out);
    }
    return redis_call(redis, error);
}

bool redis_settle_tickets(struct redis *redis, int64_t term, const struct batch *batch,
                          struct error *error)
{
    for (size_t start = 0; start < batch->tickets.count; start += CALL_SIZE) {
        struct list piece = list_slice(&batch->tickets, start, CALL_SIZE);
        redis_begin_fenced(redis, "_settle_tickets", term);
        redis_add_entry(redis, batch->last);
        for (size_t i = 0; i < piece.count; i++) {
            const struct ticket_change *change = piece.items[i];
            /* A logout holds even if MySQL has refused it. */
            add_ticket(redis, &change->ticket, change->ticket.logged_out || change->logout);
        }
        if (!redis_call(redis, error))
            return false;
        fault_point("mid-settle");
    }
    return true;
}
