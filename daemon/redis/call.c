/* Sends a command to its partition's server, and reads the reply or a subscription's messages. */
#include "base/clock.h"
#include "base/thread.h"
#include "redis/connection.h"
#include "redis/internal.h"

#include <assert.h>
#include <string.h>

enum {
    MESSAGE_READS_MAX = 64, /* of 16 KB each, before redis_read_messages returns */
    AWAY_POLL_MS = 20,
};

bool redis_refused_with(const struct redis *redis, const char *text)
{
    return redis->reply && redis->reply->type == REDIS_REPLY_ERROR &&
           strstr(redis->reply->str, text);
}

static bool refused_with_any(const struct redis *redis, const char *const *texts)
{
    while (*texts && !redis_refused_with(redis, *texts))
        texts++;
    return *texts != NULL;
}

/* For a failure that concerns only the selected partition's server. Returns false. */
static bool fail_away(struct redis *redis, const struct error *error)
{
    redis->is_away = server_is_cluster(&redis->config->redis) && error->kind == ERROR_SERVER;
    cluster_doubt(&redis->cluster);
    return false;
}

/* Turns an error reply into `error`. For our own functions, its first word gives the kind. */
static bool fail_refused(struct redis *redis, struct node *node, struct error *error)
{
    static const struct {
        const char *start;
        enum error_kind kind;
    } prefixes[] = {
        {"COLD ", ERROR_COLD},          {"INVALID ", ERROR_INPUT}, {"BACKLOG ", ERROR_SERVER},
        {"DEPOSED ", ERROR_TERM_ENDED}, {"STALE ", ERROR_STALE},
    };
    const char *text = redis->reply->str;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(text, prefixes[i].start, strlen(prefixes[i].start)) == 0)
            return FAIL(error, prefixes[i].kind, "%s", text);
    if (redis_refused_with(redis, "Function not found"))
        text = "likesync's functions are missing: run `likesync init`, or start the daemon";
    error_set(error, ERROR_SERVER, "Redis at %s: %s", node->address, text);

    if (server_is_cluster(&redis->config->redis)) {
        static const char *const away[] = {
            "MOVED ",      "ASK ",     "TRYAGAIN ", "CLUSTERDOWN ", "LOADING ",
            "NOREPLICAS ", "MISCONF ", "BUSY ",     "MASTERDOWN ",  NULL};
        return refused_with_any(redis, away) && fail_away(redis, error);
    }
    if (refused_with_any(redis, (const char *[]){"MOVED ", "CROSSSLOT ", "CLUSTERDOWN ", NULL}))
        error_set(error, ERROR_INPUT, CLUSTER_NODE_AS_HOST, node->address, node->address);
    /* A caller may go on after these, and must then still be talking to the same server. */
    static const char *const expected[] = {"no such key", "WRONGTYPE", "Function not found", "OOM ",
                                           NULL};
    if (!refused_with_any(redis, expected))
        node_disconnect(node); /* After a failover, the address may lead to a better server. */
    return false;
}

static void free_reply(struct redis *redis)
{
    arena_free(&redis->reply_memory);
    redis->reply = NULL;
}

static bool check_pin(struct redis *redis, const struct node *node, struct error *error)
{
    const struct node **pinned = &redis->pinned[redis->partition->index];
    if (redis->pins && *pinned && *pinned != node)
        return FAIL(error, ERROR_TERM_ENDED, "partition %zu has moved from %s to %s",
                    redis->partition->index, (*pinned)->address, node->address);
    *pinned = node;
    return true;
}

bool redis_awaits_reply(const struct redis *redis)
{
    return redis->received_count < redis->sent_count;
}

static bool owes_reply(const struct redis *redis, const struct node *node)
{
    for (size_t i = redis->received_count; i < redis->sent_count; i++)
        if (redis->sent[i].node == node)
            return true;
    return false;
}

/* Lets all servers work at once. A failure shows when that server's reply is read. */
static void write_commands(struct redis *redis)
{
    for (size_t i = 0; i < redis->cluster.nodes.count; i++) {
        struct node *node = redis->cluster.nodes.items[i];
        if (node->context)
            redisBufferWrite(node->context, NULL);
    }
}

static bool receive(struct redis *redis, struct error *error)
{
    free_reply(redis);
    if (redis->received_count == 0 && redis->sent_count > 1)
        write_commands(redis);
    struct sent sent = redis->sent[redis->received_count++];
    struct node *node = sent.node;
    redis->partition = sent.partition;
    redis->is_away = false;
    if (!node || !node->context) {
        *error = node ? node->failure : redis->send_failure;
        return fail_away(redis, error);
    }
    void *reply = NULL;
    if (redisGetReply(node->context, &reply) != REDIS_OK) {
        node_fail(node, error);
        return fail_away(redis, error);
    }
    redis->reply = reply;
    node->used_ms = clock_steady_ms();
    if (redis->reply->type != REDIS_REPLY_ERROR)
        return true;
    cluster_follow_move(&redis->cluster, sent.partition, node, redis->reply->str);
    fail_refused(redis, node, error);
    node->failure = *error;
    return false;
}

void redis_drop_replies(struct redis *redis)
{
    const struct partition *selected = redis->partition;
    struct error unused;
    while (redis_awaits_reply(redis))
        IGNORE_FAILURE(receive(redis, &unused));
    redis->partition = selected;
}

void redis_send(struct redis *redis)
{
    heartbeat_beat();
    if (redis->received_count > 0)
        redis_drop_replies(redis);
    assert(!redis_awaits_reply(redis) || redis->sent_count < SENT_MAX);
    if (!redis_awaits_reply(redis)) {
        redis->sent_count = redis->received_count = 0;
        cluster_refresh(&redis->cluster);
    }
    struct error *error = &redis->send_failure;
    struct node *node = cluster_find(&redis->cluster, redis->partition, error);
    bool ok = node && check_pin(redis, node, error) &&
              (owes_reply(redis, node) || node_connect(node, error));
    redis->sent[redis->sent_count++] = (struct sent){redis->partition, ok ? node : NULL};
    for (size_t i = 0, start = 0; i < redis->count; start += redis->lengths[i++])
        redis->starts[i] = redis->arguments.bytes + start;
    if (ok)
        redisAppendCommandArgv(node->context, (int)redis->count, redis->starts, redis->lengths);
}

void redis_send_now(struct redis *redis)
{
    redis_send(redis);
    write_commands(redis);
}

/* Only a command that has certainly not run is sent again. */
bool redis_call(struct redis *redis, struct error *error)
{
    redis_drop_replies(redis);
    int64_t deadline_ms = clock_steady_ms() + redis->config->redis.timeout_ms;
    for (int tries = 1;; tries++) {
        redis_send(redis);
        bool was_sent = redis->sent[0].node != NULL;
        if (receive(redis, error))
            return true;
        if (!redis->is_away || (was_sent && !redis->reply))
            return false;
        if (tries == 1 && redis_refused_with(redis, "MOVED "))
            continue;
        if (!redis->waits_when_away || clock_steady_ms() >= deadline_ms || stop_requested())
            return false;
        clock_sleep(AWAY_POLL_MS);
    }
}

static struct reply wrap_reply(struct redis *redis, const redisReply *node)
{
    redis->reply_source = (struct reply_source){redis_address(redis), redis->name};
    return (struct reply){node, &redis->reply_source};
}

bool redis_call_for_reply(struct redis *redis, struct reply *reply, struct error *error)
{
    bool ok = redis_call(redis, error);
    *reply = wrap_reply(redis, redis->reply);
    return ok;
}

bool redis_receive(struct redis *redis, struct reply *reply, struct error *error)
{
    bool ok = receive(redis, error);
    *reply = wrap_reply(redis, redis->reply);
    return ok;
}

bool redis_receive_all(struct redis *redis, struct error *error)
{
    while (redis_awaits_reply(redis))
        if (!receive(redis, error))
            return false;
    return true;
}

bool redis_call_for_bool(struct redis *redis, bool *value, struct error *error)
{
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;
    *value = reply_bool(reply);
    return reply_check(reply, error);
}

bool redis_call_for_number(struct redis *redis, int64_t *value, struct error *error)
{
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;
    *value = reply_number(reply);
    return reply_check(reply, error);
}

bool redis_call_for_entry(struct redis *redis, struct entry_id *value, struct error *error)
{
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;
    *value = reply_entry(reply);
    return reply_check(reply, error);
}

bool redis_read_info(struct redis *redis, const char *section, struct reply *info,
                     struct error *error)
{
    redis_begin(redis, "INFO");
    redis_add(redis, section);
    return redis_call_for_reply(redis, info, error);
}

bool redis_call_with_cursor(struct redis *redis, struct cursor *cursor, struct reply *reply,
                            struct error *error)
{
    redis_add_cursor(redis, cursor->at);
    if (!redis_call_for_reply(redis, reply, error))
        return false;
    cursor->at = reply_cursor(*reply);
    return reply_check(*reply, error);
}

/* Reads from the socket once, and passes on each message that is now complete. */
static bool take_messages(struct redis *redis, struct node *node,
                          void (*take)(void *context, struct span payload), void *context,
                          struct error *error)
{
    if (redisBufferRead(node->context) != REDIS_OK)
        return node_fail(node, error);
    void *received = NULL;
    while (redisGetReplyFromReader(node->context, &received) == REDIS_OK) {
        if (!received)
            return true;
        struct reply message = wrap_reply(redis, received);
        if (span_is(reply_span(reply_at(message, 0)), "message"))
            take(context, reply_span(reply_at(message, 2)));
        free_reply(redis);
        if (!reply_check(message, error))
            return false;
    }
    return node_fail(node, error);
}

bool redis_read_messages(struct redis *redis, int64_t wait_ms,
                         void (*take)(void *context, struct span payload), void *context,
                         struct error *error)
{
    struct node *nodes[WAIT_FDS_MAX];
    int fds[WAIT_FDS_MAX];
    bool readable[WAIT_FDS_MAX];
    size_t count = 0;
    for (size_t i = 0; i < redis->cluster.nodes.count && count < WAIT_FDS_MAX; i++) {
        nodes[count] = redis->cluster.nodes.items[i];
        if (nodes[count]->context) {
            fds[count] = nodes[count]->context->fd;
            count++;
        }
    }
    for (int i = 0;
         i < MESSAGE_READS_MAX && stop_wait_any(i == 0 ? wait_ms : 0, fds, count, readable); i++)
        for (size_t j = 0; j < count; j++)
            if (readable[j] && !take_messages(redis, nodes[j], take, context, error))
                return false;
    return true;
}
