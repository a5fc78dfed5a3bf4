/* A chunk is the pairs that one call to Redis settles: settle.lua describes its lists. Each is
 * packed as MessagePack values, which Redis turns into a Lua table far faster than separate
 * arguments. */
#ifndef FLUSH_CHUNK_H
#define FLUSH_CHUNK_H

#include "model/batch.h"
#include "redis/connection.h"

/* The authors in one call, or the pairs and the targets together. */
enum { CHUNK_SIZE = 220, SHORT_CHUNK_SIZE = 2 };

/* Set the first three fields, and zero the rest. */
struct chunk {
    const struct relation *relation;
    bool knows_gains; /* Each change's `gain` is all that the commit did to the pair. */
    bool lacks_old;   /* None of the targets is in the overlay of format 1. */
    size_t pair_count;
    struct text targets, counts, ends, ids, users, fields, times, seen;
    struct text gains; /* plain text */
};

/* Takes a list of struct change. */
void chunk_add_pairs(struct chunk *chunk, const struct list *changes);

/* Follows the target's pairs. */
void chunk_add_target(struct chunk *chunk, const struct total *total, bool with_count);

/* Adds the relation and the lists to a command, and frees the lists. */
void redis_add_chunk(struct redis *redis, struct chunk *chunk);

/* Takes a list of struct total, and adds two lists to a command: the ids, and the counts. */
void redis_add_packed_totals(struct redis *redis, const struct list *totals);

#endif
