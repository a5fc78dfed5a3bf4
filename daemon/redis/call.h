/* How the files of this folder talk to Redis: begin a command, add its arguments, and call. */
#ifndef REDIS_CALL_H
#define REDIS_CALL_H

#include "model/entry_id.h"
#include "model/item.h"
#include "redis/connection.h"
#include "redis/reply.h"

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

/* The bytes in the arguments that have been added. */
size_t redis_command_size(const struct redis *redis);

/* Sends the command. An error reply is a failure too. */
MUST_CHECK bool redis_call(struct redis *redis, struct error *error);
/* The same, and gives the reply, which lasts until the next call. See redis/reply.h. */
MUST_CHECK bool redis_call_for_reply(struct redis *redis, struct reply *reply, struct error *error);
/* The same for a reply that is a single value. */
MUST_CHECK bool redis_call_for_bool(struct redis *redis, bool *value, struct error *error);
MUST_CHECK bool redis_call_for_number(struct redis *redis, int64_t *value, struct error *error);
MUST_CHECK bool redis_call_for_entry(struct redis *redis, struct entry_id *value,
                                     struct error *error);

/* Whether the last call failed with an error reply that contains this text. */
bool redis_refused_with(const struct redis *redis, const char *text);

bool redis_is_connected(const struct redis *redis);

/* For a connection that has subscribed. Waits until messages arrive, the time is up or a stop is
 * requested, and passes the payload of each message to `take`. */
MUST_CHECK bool redis_read_messages(struct redis *redis, int64_t wait_ms,
                                    void (*take)(void *context, struct span payload), void *context,
                                    struct error *error);

/* Opens another connection to the same server, for liblikesync. The caller owns it. Returns NULL
 * on failure. */
struct redisContext *redis_dial_primary(struct redis *redis, struct error *error);

#endif
