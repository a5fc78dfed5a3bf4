#include "call.h"

#include "sigpipe.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { HEAD_MAX = 10 }; /* FCALL, the function, 1, the stream, the verb and the words */
enum { LONGEST_REST_MS = 16 };

struct command {
    const char **arguments;
    int count;
};

static void add_all(struct command *command, const char *const *strings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        command->arguments[command->count++] = strings[i] ? strings[i] : "";
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static enum likesync_status refusal(struct likesync *client, const struct call *call,
                                    const char *text)
{
    static const struct {
        const char *start;
        enum likesync_status status;
    } ours[] = {
        {"COLD", LIKESYNC_COLD},
        {"BACKLOG", LIKESYNC_BACKLOG},
        {"INVALID", LIKESYNC_INVALID},
        {"OOM", LIKESYNC_OOM},
    };
    for (size_t i = 0; i < sizeof ours / sizeof ours[0]; i++)
        if (starts_with(text, ours[i].start))
            return likesync_fail(client, ours[i].status, text);

    if (starts_with(text, "ERR Function not found"))
        text = "likesync's functions are missing: run `likesync init`, or start the daemon";
    else if (starts_with(text, "ERR unknown command"))
        text = "there is no FCALL: likesync needs Redis 7 or later, or Valkey";
    likesync_fail(client, LIKESYNC_FAILED, text);
    char *quote = strstr(client->error, " '"); /* Redis quotes the keys that its ACL refuses. */
    if (quote && call->secret)
        *quote = '\0';
    likesync_hang_up(client); /* After a failover, dialling may lead to a better server. */
    return LIKESYNC_FAILED;
}

static enum likesync_status take(struct likesync *client, const struct call *call,
                                 const redisReply *reply)
{
    if (reply->type == REDIS_REPLY_ERROR)
        return refusal(client, call, reply->str);
    enum likesync_status status = call->decode ? call->decode(call, reply) : LIKESYNC_OK;
    switch (status) {
    case LIKESYNC_OK:
        return likesync_fail(client, status, "");
    case LIKESYNC_COLD:
        return likesync_fail(client, status, "the answer is not cached");
    case LIKESYNC_NO_MEMORY:
        return likesync_fail(client, status, "out of memory");
    default:
        return likesync_fail(client, status, "the reply has the wrong shape for this function");
    }
}

static enum likesync_status attempt(struct likesync *client, struct call *call,
                                    const struct command *command)
{
    enum likesync_status status = likesync_ensure_connected(client);
    if (status != LIKESYNC_OK)
        return status;
    redisContext *context = client->context;
    if (redisAppendCommandArgv(context, command->count, command->arguments, NULL) != REDIS_OK) {
        likesync_hang_up(client);
        return likesync_fail(client, LIKESYNC_NO_MEMORY, "out of memory");
    }
    void *reply = NULL;
    if (redisGetReply(context, &reply) != REDIS_OK || !reply) {
        bool silent = context->err == REDIS_ERR_IO && errno == EAGAIN;
        likesync_fail(client, LIKESYNC_LOST, silent ? "no answer in time" : context->errstr);
        likesync_hang_up(client);
        call->in_doubt = true;
        return LIKESYNC_LOST;
    }
    status = take(client, call, reply);
    freeReplyObject(reply);
    return status;
}

static bool deserves_new_connection(const struct likesync *client, const struct call *call,
                                    enum likesync_status status)
{
    if (status == LIKESYNC_LOST)
        return call->effect != WRITES_ONCE;
    return status == LIKESYNC_FAILED && starts_with(client->error, "READONLY");
}

static int64_t steady_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static enum likesync_status persist(struct likesync *client, struct call *call,
                                    const struct command *command)
{
    int64_t start_ms = steady_ms();
    bool may_redial = client->dial != NULL;
    for (int64_t rest_ms = 1;; rest_ms += rest_ms < LONGEST_REST_MS ? rest_ms : 0) {
        enum likesync_status status = attempt(client, call, command);
        int64_t spent_ms = steady_ms() - start_ms;
        if (spent_ms >= client->deadline_ms)
            return status;
        int64_t left_ms = client->deadline_ms - spent_ms;
        if (status == LIKESYNC_COLD)
            poll(NULL, 0, (int)(rest_ms < left_ms ? rest_ms : left_ms));
        else if (may_redial && deserves_new_connection(client, call, status))
            may_redial = false;
        else
            return status;
    }
}

enum likesync_status likesync_run(struct likesync *client, struct call *call)
{
    if (call->id_count > INT_MAX - HEAD_MAX)
        return likesync_fail(client, LIKESYNC_INVALID, "INVALID arguments: too many ids");
    struct command command = {calloc(HEAD_MAX + call->id_count, sizeof(char *)), 0};
    if (!command.arguments)
        return likesync_fail(client, LIKESYNC_NO_MEMORY, "out of memory");
    add_all(&command, (const char *[]){"FCALL", call->function, "1", client->stream}, 4);
    add_all(&command, &call->verb, call->verb != NULL);
    add_all(&command, call->words, call->word_count);
    add_all(&command, call->ids, call->id_count);

    struct sigpipe_hold hold;
    likesync_hold_sigpipe(&hold);
    enum likesync_status status = persist(client, call, &command);
    likesync_release_sigpipe(&hold);
    free(command.arguments);

    /* The last attempt's "nothing was written" says nothing of the one before. */
    bool doubtful = status != LIKESYNC_OK && call->in_doubt && call->effect != READS;
    return doubtful ? LIKESYNC_LOST : status;
}
