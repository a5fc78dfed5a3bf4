#include "jobs/retained.h"

#include "base/stop.h"
#include "redis/leader.h"
#include "redis/stream.h"

enum { LISTED_FORGETS = 10 };

bool retained_find_start(struct redis *redis, const struct checkpoint *dump,
                         const struct standing *standing, struct entry_id *position,
                         struct error *error)
{
    *position = history_repeat_after(dump, standing);
    return redis_find_entry(redis, position, error);
}

bool retained_read(struct redis *redis, struct entry_id *position,
                   bool (*take)(void *context, struct batch *batch, struct error *error),
                   void *context, struct error *error)
{
    bool ok = true;
    for (bool more = true; ok && more;) {
        struct batch *batch = batch_new(redis_model(redis), *position);
        batch->repeated = true;
        ok = redis_read_page(redis, batch, ENTRY_ID_END, SIZE_MAX, &more, error) &&
             take(context, batch, error) &&
             (!stop_requested() || FAIL(error, ERROR_NO, "interrupted: it is safe to run again"));
        *position = batch->last;
        batch_free(batch);
    }
    if (!ok && error->kind == ERROR_DEPOSED)
        return FAIL(error, ERROR_NO, "the stream was trimmed while it was being read: run again");
    return ok;
}

void retained_list_forgets(const struct batch *batch, struct entry_id after, struct entry_id until,
                           struct forget_list *list)
{
    for (size_t i = 0; i < batch->orders.count; i++) {
        const struct order *order = batch->orders.items[i];
        if (order->kind != ORDER_FORGET || entry_id_compare(order->entry, after) <= 0 ||
            entry_id_compare(order->entry, until) > 0 || ++list->count > LISTED_FORGETS + 1)
            continue;
        text_join(&list->names, ", ", list->count > LISTED_FORGETS ? "..." : order->type->name);
        if (list->count <= LISTED_FORGETS)
            text_join(&list->names, " ", order->id);
    }
}

bool retained_check_gap(const struct checkpoint *dump, const struct standing *standing, bool accept,
                        struct text *gap, struct error *error)
{
    text_clear(gap);
    if (history_has_gap(dump, standing))
        history_describe_gap(dump, standing, gap);
    return gap->length == 0 || accept ||
           FAIL(
               error, ERROR_NO,
               "%s. Nothing was changed: use a later dump, or go on without them with --accept-gap",
               text_string(gap));
}
