/* The commands that call a Redis function, again until its answer is known. */
#include "commands/command.h"

#include "base/clock.h"
#include "commands/output.h"
#include "redis/function.h"
#include "redis/status.h"

#include <string.h>

enum { RETRY_MS = 2 };

struct caller {
    struct redis *redis;
    int64_t deadline_ms;
};

static bool has_unknown_row(const json_t *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++)
        for (size_t j = 0; j < 2; j++)
            if (json_is_null(json_array_get(json_array_get(rows, i), j)))
                return true;
    return false;
}

static json_t *call_until_known(const struct caller *caller, const char *name,
                                const struct list *arguments, struct error *error)
{
    error_set(error, ERROR_COLD, "the answer is not cached");
    for (;;) {
        json_t *reply = redis_call_function(caller->redis, name, arguments, error);
        if (reply ? !has_unknown_row(reply) : error->kind != ERROR_COLD)
            return reply;
        json_decref(reply);
        if (clock_steady_ms() >= caller->deadline_ms)
            break;
        clock_sleep(RETRY_MS);
    }
    struct stream_status status;
    struct error unused;
    if (redis_read_status(caller->redis, &status, &unused))
        error_wrap(error, "timed out, and the daemon is %s", status.state);
    return NULL;
}

/* A write cannot be repeated to learn whether it changed anything, so its pair is loaded first.
 * That only serves the answer: the write goes ahead even if it fails. */
static void load_pair(const struct caller *caller, const struct invocation *invocation)
{
    struct stream_status status;
    struct error unused;
    if (!redis_read_status(caller->redis, &status, &unused) || strcmp(status.state, "running") != 0)
        return;
    /* From [VERB] TYPE ID USER to VERB TYPE USER ID. A command such as `unfollow` names its verb.
     */
    const struct list *given = &invocation->arguments;
    void **pair = given->items + given->count - 3;
    char like[] = "like";
    char follow[] = "follow";
    void *own_verb = strstr(invocation->command->name, follow) ? follow : like;
    void *items[] = {given->count > 3 ? given->items[0] : own_verb, pair[0], pair[2], pair[1]};
    struct list arguments = {items, .count = COUNT_OF(items)};
    json_decref(call_until_known(caller, "states", &arguments, &unused));
}

typedef void printer(const struct invocation *invocation, const json_t *reply);

static bool call(const struct invocation *invocation, bool writes, printer *print,
                 struct error *error)
{
    struct caller caller = {redis_new(invocation->config),
                            clock_steady_ms() + invocation->timeout_ms};
    if (writes)
        load_pair(&caller, invocation);
    json_t *reply =
        call_until_known(&caller, invocation->command->name, &invocation->arguments, error);
    redis_free(caller.redis);
    if (!reply)
        return false;
    if (invocation->flags & FLAG_JSON) {
        print_json(reply);
        putchar('\n');
    } else {
        print(invocation, reply);
    }
    json_decref(reply);
    return true;
}

/* A line of name=value, with a name for each element that it shows. */
static void print_row(const json_t *row, const char *const *names)
{
    for (size_t i = 0; names[i]; i++) {
        printf("%s%s=", i > 0 ? " " : "", names[i]);
        print_plain(json_array_get(row, i));
    }
    putchar('\n');
}

static void print_write(const struct invocation *invocation, const json_t *reply)
{
    (void)invocation;
    print_row(reply, (const char *[]){"state", "count", "changed", NULL});
}

static void print_states(const struct invocation *invocation, const json_t *reply)
{
    size_t first_id = invocation->arguments.count - json_array_size(reply);
    for (size_t i = 0; i < json_array_size(reply); i++) {
        printf("id=%s ", (const char *)invocation->arguments.items[first_id + i]);
        print_row(json_array_get(reply, i), (const char *[]){"state", "count", NULL});
    }
}

static void print_number(const struct invocation *invocation, const json_t *reply)
{
    (void)invocation;
    print_plain(reply);
    putchar('\n');
}

static void print_list(const struct invocation *invocation, const json_t *reply)
{
    (void)invocation;
    print_row(reply, (const char *[]){"total", NULL});
    const json_t *rows = json_array_get(reply, 1);
    for (size_t i = 0; i < json_array_size(rows); i++)
        print_row(json_array_get(rows, i), (const char *[]){"id", "at", "state", NULL});
}

bool command_write(const struct invocation *invocation, struct error *error)
{
    return call(invocation, true, print_write, error);
}

bool command_states(const struct invocation *invocation, struct error *error)
{
    return call(invocation, false, print_states, error);
}

bool command_number(const struct invocation *invocation, struct error *error)
{
    return call(invocation, false, print_number, error);
}

bool command_list(const struct invocation *invocation, struct error *error)
{
    return call(invocation, false, print_list, error);
}
