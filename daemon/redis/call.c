#include "redis/call.h"

#include "base/pulse.h"
#include "model/key.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void redis_add_subjects(struct redis *redis, const struct list *items)
{
    for (size_t i = 0; i < items->count; i++) {
        const struct item *item = items->items[i];
        redis_add(redis, subject_of(item->subject.text, item->user.text).text);
    }
}

void redis_add_view_key(struct redis *redis, const struct item *item)
{
    struct text key = {0};
    key_add(&key, item);
    redis_add(redis, text_string(&key));
    text_free(&key);
}

void redis_add_tallies(struct redis *redis, const struct list *tallies)
{
    for (size_t i = 0; i < tallies->count; i++) {
        const struct tally *tally = tallies->items[i];
        redis_add(redis, tally->id);
        redis_add_number(redis, tally->count);
    }
}
