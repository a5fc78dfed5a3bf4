#include "flush/chunk.h"

#include <string.h>

/* MessagePack's "str 8", "uint 16", true and false */
enum { PACKED_STRING = 0xd9, PACKED_NUMBER = 0xcd, PACKED_TRUE = 0xc3, PACKED_FALSE = 0xc2 };

static void pack_string(struct text *list, const char *string)
{
    struct span span = span_of(string);
    text_add_span(list, (struct span){(char[]){(char)PACKED_STRING, (char)span.length}, 2});
    text_add_span(list, span);
}

static void pack_number(struct text *list, size_t number)
{
    const char bytes[] = {(char)PACKED_NUMBER, (char)(number >> 8), (char)number};
    text_add_span(list, (struct span){bytes, sizeof bytes});
}

static void pack_bool(struct text *list, bool value)
{
    text_add_span(list, (struct span){&(char){(char)(value ? PACKED_TRUE : PACKED_FALSE)}, 1});
}

/* Packs the pair's score, or "" if the pair is to be removed. An imported pair that MySQL has
 * refused stays in its key, which is the only copy. */
static void pack_score(struct text *list, const struct change *change, bool sorted)
{
    const struct event *last = change->events.items[change->events.count - 1];
    if (!change->pair.active && !last->imported)
        pack_string(list, "");
    else if (change->pair.active && change->pair.row_id)
        pack_string(list, digits_of(change->pair.row_id).text);
    else if (sorted)
        pack_string(list,
                    digits_of(change->pair.active ? change->pair.since_ms : last->at_ms).text);
    else
        pack_string(list, "0");
}

/* See `gains` in settle.lua. */
static const char *gain_of(const struct chunk *chunk, const struct change *change)
{
    if (!chunk->knows_gains)
        return "?";
    return change->gain > 0 ? "+" : change->gain < 0 ? "-" : "=";
}

void chunk_add_pairs(struct chunk *chunk, const struct list *changes)
{
    const struct view *views = chunk->relation->views;
    bool sorted = views[VIEW_BY_TARGET].sorted || views[VIEW_BY_USER].sorted;
    changes_prefetch(changes);
    for (size_t i = 0; i < changes->count; i++) {
        const struct change *change = changes->items[i];
        char field[2 * sizeof(struct id)];
        stpcpy(stpcpy(stpcpy(field, change->pair.id), " "), change->pair.user);
        pack_string(&chunk->ids, change->pair.id);
        pack_string(&chunk->users, change->pair.user);
        pack_string(&chunk->fields, field);
        pack_score(&chunk->times, change, sorted);
        pack_bool(&chunk->seen, change->state_seen);
        if (views[VIEW_USER_COUNT].name)
            text_add(&chunk->gains, gain_of(chunk, change));
    }
    chunk->pair_count += changes->count;
}

void chunk_add_target(struct chunk *chunk, const struct total *total, bool with_count)
{
    pack_string(&chunk->targets, total->id);
    pack_string(&chunk->counts, with_count ? digits_of(total->count).text : "");
    pack_number(&chunk->ends, chunk->pair_count);
}

static void add_and_free(struct redis *redis, struct text *list)
{
    redis_add_span(redis, (struct span){text_string(list), list->length});
    text_free(list);
}

void redis_add_chunk(struct redis *redis, struct chunk *chunk)
{
    struct text *lists[] = {&chunk->targets, &chunk->counts, &chunk->ends,
                            &chunk->ids,     &chunk->users,  &chunk->fields,
                            &chunk->times,   &chunk->gains,  &chunk->seen};
    redis_add(redis, chunk->relation->name);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        add_and_free(redis, lists[i]);
    redis_add_number(redis, chunk->lacks_old);
}

void redis_add_packed_totals(struct redis *redis, const struct list *totals)
{
    struct text ids = {0};
    struct text counts = {0};
    for (size_t i = 0; i < totals->count; i++) {
        const struct total *total = totals->items[i];
        pack_string(&ids, total->id);
        pack_string(&counts, digits_of(total->count).text);
    }
    add_and_free(redis, &ids);
    add_and_free(redis, &counts);
}
