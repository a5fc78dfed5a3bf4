/* Estimates, as events are read, how much memory their batch will take once it is merged and
 * committed. No I/O. An event takes twice as much in some relations as in others, so a limit on the
 * number of events alone would make batches either too large or needlessly small. */
#include "model/batch.h"

#include <limits.h>
#include <string.h>
#include <zlib.h>

enum {
    TARGET_BITS = 1 << 19,
    FEED_LINE_BYTES = 50, /* without the ids */
};

/* With a NUL, and the padding that an arena adds. */
static size_t string_bytes(const char *string)
{
    return strlen(string) / 8 * 8 + 8;
}

/* Now and then two ids share a bit, and the second is not counted. */
static bool is_new_target(struct batch *batch, const struct event *event)
{
    if (!batch->target_bits)
        batch->target_bits = arena_new(&batch->arena, TARGET_BITS / CHAR_BIT);
    size_t bit =
        crc32_z(event->relation->index, (const Bytef *)event->id, strlen(event->id)) % TARGET_BITS;
    unsigned char *byte = &batch->target_bits[bit / CHAR_BIT];
    unsigned char before = *byte;
    *byte |= (unsigned char)(1U << bit % CHAR_BIT);
    return *byte != before;
}

void batch_estimate_memory(struct batch *batch, const struct event *event)
{
    const struct relation *relation = event->relation;
    size_t ids = string_bytes(event->id) + string_bytes(event->user);
    size_t target = sizeof(struct target) + sizeof(void *);
    size_t bytes = sizeof *event + ids + sizeof(struct change) + 2 * sizeof(void *);
    bytes += relation->users ? target : 0;
    bytes += relation->feed ? FEED_LINE_BYTES + ids : 0;
    if (is_new_target(batch, event)) {
        bytes += target;
        bytes += relation->targets.author.name ? string_bytes(event->user) : 0;
        bytes += relation->authors ? target : 0;
    }
    batch->estimated_bytes += bytes;
}
