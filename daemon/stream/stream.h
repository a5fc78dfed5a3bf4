/* Reads the selected partition's stream in order, appends admin commands to it, and trims it. */
#ifndef STREAM_STREAM_H
#define STREAM_STREAM_H

#include "model/batch.h"
#include "redis/connection.h"

/* Adds to the batch's last run a page of up to `most` entries that follow its last one, and that
 * are not after `until`. Selects that run's partition. Sets `more` unless it reached the end.
 * Fails with ERROR_TERM_ENDED if someone has removed entries that we have not read. */
MUST_CHECK bool redis_read_page(struct redis *redis, struct batch *batch, struct entry_id until,
                                size_t most, bool *more, struct error *error);

/* The same for many pages. `room_in` says before each how many more entries the batch takes. */
MUST_CHECK bool redis_read_pages(struct redis *redis, struct batch *batch, struct entry_id until,
                                 size_t (*room_in)(const void *context, const struct batch *batch),
                                 const void *context, bool *more, struct error *error);

/* Appends a command for each id (a string), in its partition. The verb is empty for a forget. */
MUST_CHECK bool redis_append_admin_commands(struct redis *redis, enum admin_command_kind kind,
                                            const struct type *type, const char *verb,
                                            const struct list *ids, struct error *error);

/* Asks the leader for a walk through the cached keys. fill/resync.lua lists the reasons. */
MUST_CHECK bool redis_ask_resync(struct redis *redis, const char *reason, struct error *error);

/* Adds that one entry to the batch, if the stream has it. */
MUST_CHECK bool redis_read_entry(struct redis *redis, struct entry_id entry, struct batch *batch,
                                 struct error *error);

/* Moves a position back to an entry that the stream has, or else to the start, so that a read can
 * go on from it. */
MUST_CHECK bool redis_find_entry(struct redis *redis, struct entry_id *position,
                                 struct error *error);

/* Passes all entries after `*position` to `take`, in short batches that are not merged, and moves
 * the position to the last entry. */
MUST_CHECK bool retained_read(struct redis *redis, struct entry_id *position,
                              bool (*take)(void *context, struct batch *batch, struct error *error),
                              void *context, struct error *error);

/* Nearly full is at nine tenths of maxmemory. Overfull is past it, with nothing to evict. */
enum fullness { REDIS_HAS_ROOM, REDIS_NEARLY_FULL, REDIS_OVERFULL };

MUST_CHECK bool redis_read_fullness(struct redis *redis, enum fullness *fullness,
                                    struct error *error);

/* Removes some of the settled entries that are past retention. If Redis is nearly full, every
 * settled entry counts as past retention. */
MUST_CHECK bool redis_trim(struct redis *redis, int64_t term, enum fullness fullness,
                           int64_t *removed, struct error *error);

#endif
