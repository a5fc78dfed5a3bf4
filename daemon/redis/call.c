#include "redis/call.h"

#include "base/pulse.h"
#include "model/key.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void redis_begin(struct redis *redis, const char *command)
{
    text_clear(&redis->arguments);
    redis->argument_count = 0;
    redis_add(redis, command);
}

static void add_head(struct redis *redis, size_t length)
{
    char head[sizeof(struct digits) + 3] = "$";
    char *end = stpcpy(stpcpy(head + 1, digits_of((int64_t)length).text), "\r\n");
    text_add_span(&redis->arguments, (struct span){head, (size_t)(end - head)});
    redis->argument_count++;
}

/* Adds one argument, made of three strings. */
static void add_joined(struct redis *redis, const char *first, const char *second,
                       const char *third)
{
    add_head(redis, strlen(first) + strlen(second) + strlen(third));
    text_format(&redis->arguments, "%s%s%s\r\n", first, second, third);
}

void redis_begin_function(struct redis *redis, const char *name)
{
    redis_begin(redis, "FCALL");
    add_joined(redis, "likesync", "_", name);
    redis_add(redis, "1");
    redis_add(redis, redis->config->stream);
}

void redis_begin_fenced(struct redis *redis, const char *name, int64_t term)
{
    redis_begin_function(redis, name);
    redis_add_number(redis, term);
}

void redis_add_span(struct redis *redis, struct span argument)
{
    add_head(redis, argument.length);
    text_add_span(&redis->arguments, argument);
    text_add_span(&redis->arguments, (struct span){"\r\n", 2});
}

void redis_add(struct redis *redis, const char *argument)
{
    redis_add_span(redis, span_of(argument));
}

void redis_add_number(struct redis *redis, int64_t number)
{
    redis_add(redis, digits_of(number).text);
}

void redis_add_entry(struct redis *redis, struct entry_id id)
{
    redis_add(redis, entry_id_format(id).text);
}

void redis_add_all(struct redis *redis, const struct list *strings)
{
    for (size_t i = 0; i < strings->count; i++)
        redis_add(redis, strings->items[i]);
}

void redis_add_cursor(struct redis *redis, uint64_t cursor)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, cursor);
    redis_add(redis, digits);
}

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

void redis_add_key(struct redis *redis, const char *name)
{
    add_joined(redis, redis->config->stream, ":", name);
}

bool redis_refused_with(const struct redis *redis, const char *text)
{
    return redis->reply && redis->reply->type == REDIS_REPLY_ERROR &&
           strstr(redis->reply->str, text);
}

static void describe_refusal(struct redis *redis, struct error *error)
{
    static const struct {
        const char *start;
        enum error_kind kind;
    } ours[] = {
        {"COLD ", ERROR_COLD},       {"INVALID ", ERROR_INPUT}, {"BACKLOG ", ERROR_SERVER},
        {"DEPOSED ", ERROR_DEPOSED}, {"STALE ", ERROR_STALE},
    };
    const char *text = redis->reply->str;
    for (size_t i = 0; i < COUNT_OF(ours); i++) {
        if (strncmp(text, ours[i].start, strlen(ours[i].start)) == 0) {
            error_set(error, ours[i].kind, "%s", text);
            return;
        }
    }
    if (redis_refused_with(redis, "Function not found"))
        text = "likesync's functions are missing: run `likesync init`, or start the daemon";
    error_set(error, ERROR_SERVER, "Redis at %s: %s", redis->config->redis.address, text);
    if (!redis_refused_with(redis, "no such key") && !redis_refused_with(redis, "WRONGTYPE"))
        redis_disconnect(redis); /* After a failover, the address may lead to a better server. */
}

const redisReply *redis_call(struct redis *redis, struct error *error)
{
    freeReplyObject(redis->reply);
    redis->reply = NULL;
    pulse_beat();
    if (!redis_connect(redis, error))
        return NULL;

    char head[24];
    snprintf(head, sizeof head, "*%zu\r\n", redis->argument_count);
    redisAppendFormattedCommand(redis->context, head, strlen(head));
    redisAppendFormattedCommand(redis->context, redis->arguments.bytes, redis->arguments.length);
    void *reply = NULL;
    if (redisGetReply(redis->context, &reply) != REDIS_OK) {
        redis_lost(redis, error);
        return NULL;
    }
    redis->reply = reply;
    if (redis->reply->type != REDIS_REPLY_ERROR)
        return redis->reply;
    describe_refusal(redis, error);
    return NULL;
}

bool redis_call_for_truth(struct redis *redis, bool *truth, struct error *error)
{
    const redisReply *reply = redis_call(redis, error);
    *truth = reply && reply_number(reply) == 1;
    return reply != NULL;
}
