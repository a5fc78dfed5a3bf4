/* Reads the stream in order, and appends the tools' orders to it. */
#ifndef REDIS_STREAM_H
#define REDIS_STREAM_H

#include "model/batch.h"
#include "redis/connection.h"

/* Adds to the batch a page of up to `most` entries that follow its last one, and that are not after
 * `until`. Sets `more` unless it reached the end.
 * Fails with ERROR_DEPOSED if someone has removed entries that we have not read. */
MUST_CHECK bool redis_read_page(struct redis *redis, struct batch *batch, struct entry_id until,
                                size_t most, bool *more, struct error *error);

/* One for each id (a string). The verb is empty for a forget. */
MUST_CHECK bool redis_append_orders(struct redis *redis, enum order_kind kind,
                                    const struct type *type, const char *verb,
                                    const struct list *ids, struct entry_id *last,
                                    struct error *error);

/* Adds that one entry to the batch, if the stream has it. */
MUST_CHECK bool redis_read_entry(struct redis *redis, struct entry_id entry, struct batch *batch,
                                 struct error *error);

/* Appends the events, and gives the new entry of each. Fails with ERROR_STALE if an entry after
 * `read_to` may concern one of their pairs. */
MUST_CHECK bool redis_append_again(struct redis *redis, struct entry_id read_to,
                                   const struct list *events, struct entry_id *entries,
                                   struct error *error);

#endif
