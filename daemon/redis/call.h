/* How the files of this folder talk to Redis: begin a command, add its arguments, and call. */
#ifndef REDIS_CALL_H
#define REDIS_CALL_H

#include "model/entry_id.h"
#include "model/item.h"
#include "redis/connection.h"
#include "redis/reply.h"
#include "redis/sentinel.h"

struct redis {
    const struct config *config;
    redisContext *context; /* NULL while there is no connection */
    redisReplyObjectFunctions reply_builders;
    struct text arguments; /* of the command that is being built, in Redis's protocol */
    size_t argument_count;
    redisReply *reply; /* the last one */

    struct sentinel sentinel;
    struct primary primary; /* that it named for this connection */
    int64_t ask_sentinel_ms;
};

void redis_begin(struct redis *redis, const char *command);

/* FCALL likesync_<name>, with the stream as its key. */
void redis_begin_function(struct redis *redis, const char *name);

/* The same for a function that only the leader of this term may call. */
void redis_begin_fenced(struct redis *redis, const char *name, int64_t term);

void redis_add(struct redis *redis, const char *argument);
void redis_add_span(struct redis *redis, struct span argument);
void redis_add_number(struct redis *redis, int64_t number);
void redis_add_entry(struct redis *redis, struct entry_id id);
void redis_add_cursor(struct redis *redis, uint64_t cursor);
void redis_add_all(struct redis *redis, const struct list *strings);
void redis_add_subjects(struct redis *redis, const struct list *items);
void redis_add_view_key(struct redis *redis, const struct item *item);

/* The id and the count of each. */
void redis_add_tallies(struct redis *redis, const struct list *tallies);

/* Adds "<stream>:<name>", as lua/keys.lua builds it. */
void redis_add_key(struct redis *redis, const char *name);

/* Returns NULL on failure, which includes an error reply. A reply lasts until the next call. */
MUST_CHECK const redisReply *redis_call(struct redis *redis, struct error *error);

/* For a function that replies 1 or 0. */
MUST_CHECK bool redis_call_for_truth(struct redis *redis, bool *truth, struct error *error);

/* Whether the last call failed with an error reply that contains this text. */
bool redis_refused_with(const struct redis *redis, const char *text);

MUST_CHECK bool redis_connect(struct redis *redis, struct error *error);

/* A further connection, which the caller owns and whose strings are not cut. NULL on failure. */
redisContext *redis_dial_primary(struct redis *redis, struct error *error);

/* Describes a failure of the connection itself, and closes it. Returns false. */
bool redis_lost(struct redis *redis, struct error *error);

#endif
