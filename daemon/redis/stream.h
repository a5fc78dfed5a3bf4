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

#endif
