/* Looks for two things just before a large settle, with plain commands. To look for them from Lua
 * would cost Redis three times as much.
 *
 * The pairs' cached states, which are the flag of each active pair and the marker of each other. A
 * settle must cache a state again if it has gone since the write, which is rare.
 *
 * The targets' keys in the overlay of format 1: see views/old_overlay.lua. If there are none, and
 * no earlier settle has met one, the settle ignores that overlay. */
#include "flush/flush.h"
#include "views/keys.h"

enum { KEYS_PER_LOOKUP = 1000 };

static uint64_t written_at(const void *change)
{
    const struct list *events = &((const struct change *)change)->events;
    return ((const struct event *)events->items[events->count - 1])->entry.ms;
}

static void begin_mget(struct redis *redis, const struct view *view, const struct list *changes)
{
    struct text name = {0};
    redis_begin(redis, "MGET");
    changes_prefetch(changes);
    for (size_t i = 0; i < changes->count; i++) {
        const struct pair *pair = changes->items[i];
        text_clear(&name);
        if (!pair->active) {
            text_add(&name, redis_stream(redis));
            text_add(&name, MARKER_INFIX);
        }
        key_add_of_ids(&name, redis_partition(redis), view, pair->id, pair->user);
        redis_add_span(redis, (struct span){name.bytes, name.length});
    }
    text_free(&name);
}

/* Takes the reply to the MGET for these changes, if there are any. */
static bool receive_states(struct redis *redis, const struct list *changes, struct error *error)
{
    struct reply found;
    if (changes->count == 0)
        return true;
    if (!redis_receive(redis, &found, error))
        return false;
    for (size_t i = 0; i < changes->count; i++)
        ((struct change *)changes->items[i])->state_seen = !reply_is_nil(reply_at(found, i));
    return reply_check(found, error);
}

/* Each MGET is built while Redis runs the one before it. */
static bool look_for_states(struct redis *redis, const struct view *view,
                            const struct list *changes, struct error *error)
{
    struct list sent = {0};
    for (size_t start = 0; start < changes->count; start += KEYS_PER_LOOKUP) {
        struct list next = list_slice(changes, start, KEYS_PER_LOOKUP);
        begin_mget(redis, view, &next);
        if (!receive_states(redis, &sent, error))
            return false;
        redis_send_now(redis);
        sent = next;
    }
    return receive_states(redis, &sent, error);
}

bool redis_look_for_states(struct redis *redis, const struct relation *relation,
                           const struct list *targets, struct error *error)
{
    const struct view *view = &relation->views[VIEW_FLAG];
    struct list changes = {0};
    for (size_t i = 0; view->name && !view->app_managed && i < targets->count; i++) {
        const struct target *target = targets->items[i];
        for (size_t j = target->changes_sent; j < target->changes.count; j++)
            if (!((const struct change *)target->changes.items[j])->state_seen)
                list_append(&changes, target->changes.items[j]);
    }
    /* Keys that were written together are close in Redis's memory, which saves it a fifth. */
    list_sort_by_number(&changes, written_at);
    bool ok = look_for_states(redis, view, &changes, error);
    list_release(&changes);
    return ok;
}

bool redis_look_for_old_overlay(struct redis *redis, const struct relation *relation,
                                const struct list *targets, bool *found, struct error *error)
{
    struct text name = {0};
    text_format(&name, "%s:overlay:%s:", redis_stream(redis), relation->name);
    size_t prefix_length = name.length;
    bool ok = true;
    int64_t count = 0;
    for (size_t start = 0; ok && count == 0 && start < targets->count; start += KEYS_PER_LOOKUP) {
        struct list slice = list_slice(targets, start, KEYS_PER_LOOKUP);
        redis_begin(redis, "EXISTS");
        for (size_t i = 0; i < slice.count; i++) {
            name.length = prefix_length;
            text_add(&name, ((const struct total *)slice.items[i])->id);
            redis_add(redis, text_string(&name));
        }
        ok = redis_call_for_number(redis, &count, error);
    }
    *found = count > 0;
    text_free(&name);
    return ok;
}
