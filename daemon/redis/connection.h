/* A connection to Redis, for one thread. It connects when first used, and again after a failure.
 * To send a command, begin it, add its arguments, and call:
 *
 *   redis_begin(redis, "EXISTS");
 *   redis_add_key(redis, "state");
 *   return redis_call_for_bool(redis, &exists, error);
 *
 * A command is for the partition that is selected, at first number 0. In a cluster it goes to that
 * partition's node. To visit them all:
 *
 *   for (size_t i = 0; redis_select_index(redis, i); i++) */
#ifndef REDIS_CONNECTION_H
#define REDIS_CONNECTION_H

#include "model/config.h"
#include "redis/reply.h"

/* A format that takes the address twice. */
#define CLUSTER_NODE_AS_HOST                                                                       \
    "Redis at %s is in cluster mode: in place of `host` and `port`, write cluster = [\"%s\"];"

/* A position in a SCAN or a similar walk. It is 0 at the start, and again at the end. */
struct cursor {
    uint64_t at;
};

struct redis *redis_new(const struct config *config);
void redis_free(struct redis *redis);

const struct config *redis_config(const struct redis *redis);
const struct model *redis_model(const struct redis *redis);

void redis_select(struct redis *redis, const struct partition *partition);

/* Returns false, and changes nothing, if there is no such partition. */
bool redis_select_index(struct redis *redis, size_t index);

/* The partition that is selected, and the name of its stream. */
const struct partition *redis_partition(const struct redis *redis);
const char *redis_stream(const struct redis *redis);

/* The address of that partition's server, as far as it is known. */
const char *redis_address(const struct redis *redis);

/* Whether no partition with a lower number is on the same server. */
bool redis_is_first_on_server(struct redis *redis);

/* Whether the last call failed because its partition is *away*: in a cluster, its node is down or
 * its slot is migrating, while other partitions may work. */
bool redis_is_away(const struct redis *redis);

/* Makes calls wait, for up to Redis's `timeout`, until a partition that is away is back. */
void redis_wait_when_away(struct redis *redis);

/* In a cluster, shortens the timeout. Call it before the first call. */
void redis_limit_timeout(struct redis *redis, int64_t timeout_ms);

void redis_disconnect(struct redis *redis);

/* For the length of a term or of a scan. Checks again which servers are the primaries. From its
 * next call on, a partition that changes its server fails with ERROR_TERM_ENDED, as that server may
 * be behind. */
void redis_pin_servers(struct redis *redis);
void redis_unpin_servers(struct redis *redis);

/* Opens another connection to the same server, for liblikesync. The caller owns it. Returns NULL
 * on failure. */
struct redisContext *redis_connect_to_primary(struct redis *redis, struct error *error);

/* The same, to a node of the cluster. */
struct redisContext *redis_connect_to_node(struct redis *redis, const char *host, int port,
                                           struct error *error);

void redis_begin(struct redis *redis, const char *command);

/* Makes all connections call the functions through EVAL of this script, which takes a function's
 * name as its first argument. NULL goes back to FCALL. Returns whether that is a change. */
bool redis_set_function_script(const char *script);

/* Begins FCALL likesync_<name>, with the stream as its key. */
void redis_begin_function(struct redis *redis, const char *name);

/* The same, with the leader's term as the first argument. The function refuses an ended term. */
void redis_begin_fenced(struct redis *redis, const char *name, int64_t term);

void redis_add(struct redis *redis, const char *argument);
void redis_add_span(struct redis *redis, struct span argument);
void redis_add_number(struct redis *redis, int64_t number);
void redis_add_entry(struct redis *redis, struct entry_id id);
void redis_add_cursor(struct redis *redis, uint64_t cursor);
void redis_add_all(struct redis *redis, const struct list *strings);

/* In a cluster, adds INFO's run_id of each primary that this connection uses. */
void redis_add_run_ids(struct redis *redis);

/* Adds the name of one of likesync's own keys: "<stream>:<name>". */
void redis_add_key(struct redis *redis, const char *name);

/* The number of bytes in the arguments so far. */
size_t redis_command_size(const struct redis *redis);

/* Sends the command, and waits for the reply. An error reply is a failure too. */
MUST_CHECK bool redis_call(struct redis *redis, struct error *error);

/* The same, and returns the reply, which is valid until the next call. reply.h reads it. */
MUST_CHECK bool redis_call_for_reply(struct redis *redis, struct reply *reply, struct error *error);

/* The same, for a reply that is a single value. */
MUST_CHECK bool redis_call_for_bool(struct redis *redis, bool *value, struct error *error);
MUST_CHECK bool redis_call_for_number(struct redis *redis, int64_t *value, struct error *error);
MUST_CHECK bool redis_call_for_entry(struct redis *redis, struct entry_id *value,
                                     struct error *error);

/* To save round trips, send up to two commands for each partition, and then receive their replies
 * in the same order. redis_receive reports any failure to send, and selects the command's
 * partition. A caller may stop receiving early: the next command drops the replies that are left.
 */
void redis_send(struct redis *redis);
MUST_CHECK bool redis_receive(struct redis *redis, struct reply *reply, struct error *error);
bool redis_awaits_reply(const struct redis *redis);
void redis_drop_replies(struct redis *redis);

/* As redis_send, but Redis gets the command at once. The last reply stays valid meanwhile. */
void redis_send_now(struct redis *redis);

/* For commands whose replies have nothing to read. Stops at the first failure. */
MUST_CHECK bool redis_receive_all(struct redis *redis, struct error *error);

/* Calls INFO for one section. No function may do that, as some hosted services forbid it in Lua. */
MUST_CHECK bool redis_read_info(struct redis *redis, const char *section, struct reply *info,
                                struct error *error);

/* Adds the cursor as the last argument, calls, and updates the cursor from the reply. */
MUST_CHECK bool redis_call_with_cursor(struct redis *redis, struct cursor *cursor,
                                       struct reply *reply, struct error *error);

/* Whether the last call failed with an error reply that contains this text. */
bool redis_refused_with(const struct redis *redis, const char *text);

/* For a connection that has subscribed. Waits until messages arrive, the time is up or a stop is
 * requested, and passes the payload of each message to `take`. After a failure, disconnect. */
MUST_CHECK bool redis_read_messages(struct redis *redis, int64_t wait_ms,
                                    void (*take)(void *context, struct span payload), void *context,
                                    struct error *error);

#endif
