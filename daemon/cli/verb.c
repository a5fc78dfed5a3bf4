#include "cli/verb.h"

#include "stream/state.h"

static struct redisContext *dial(void *data)
{
    struct caller *caller = data;
    return redis_connect_to_primary(caller->redis, &caller->connect_error);
}

/* The client dials as the config says. The caller must stay where it is until it is closed. */
static void caller_open(struct caller *caller, const struct config *config, int64_t timeout_ms)
{
    caller->redis = redis_new(config);
    caller->client = memory_checked(likesync_open_dial(dial, caller, config->stream));
    likesync_set_deadline(caller->client, timeout_ms);
}

static void caller_close(struct caller *caller)
{
    likesync_close(caller->client);
    redis_free(caller->redis);
}

static bool timed_out(struct caller *caller, struct error *error)
{
    error_set(error, ERROR_COLD, "%s", likesync_error(caller->client));
    struct stream_status status;
    struct error unused;
    if (redis_read_status(caller->redis, &status, &unused))
        error_wrap(error, "timed out, and the daemon is %s", status.state);
    return false;
}

/* Takes the status of the client's last call, and describes any failure. */
static bool caller_succeeded(struct caller *caller, enum likesync_status status,
                             struct error *error)
{
    const char *address = redis_config(caller->redis)->redis.address;
    const char *text = likesync_error(caller->client);
    switch (status) {
    case LIKESYNC_OK:
        return true;
    case LIKESYNC_COLD:
        return timed_out(caller, error);
    case LIKESYNC_INVALID:
        return FAIL(error, ERROR_INPUT, "%s", text);
    case LIKESYNC_BACKLOG:
        return FAIL(error, ERROR_SERVER, "%s", text);
    case LIKESYNC_UNREACHABLE:
        *error = caller->connect_error;
        return FAIL_WITHIN(error, "Redis at %s", address);
    case LIKESYNC_LOST:
        return FAIL(error, ERROR_SERVER, "Redis at %s: %s; the call may have been carried out",
                    address, text);
    default:
        return FAIL(error, ERROR_SERVER, "Redis at %s: %s", address, text);
    }
}

static bool is_no(const json_t *reply)
{
    return json_is_array(reply) ? json_array_size(reply) == 0 : json_integer_value(reply) == 0;
}

bool verb_run(const struct invocation *invocation, verb_call *call, verb_printer *print,
              const char *no, struct error *error)
{
    struct verb verb = {invocation->command->name, (const char *const *)invocation->arguments.items,
                        invocation->arguments.count, invocation->timeout_ms};
    caller_open(&verb.caller, invocation->config, invocation->timeout_ms);
    bool ok = caller_succeeded(&verb.caller, call(&verb), error);
    caller_close(&verb.caller);

    bool refused = ok && no && is_no(verb.reply);
    if (ok && invocation->flags & FLAG_JSON)
        print_json_line(json_incref(verb.reply));
    else if (ok && print && !refused)
        print(&verb);
    json_decref(verb.reply);
    return refused ? FAIL(error, ERROR_NO, "%s", no) : ok;
}

int64_t verb_parse_number(const char *word)
{
    struct span span = span_of(word);
    if (span.length >= 2 && word[0] == '"' && word[span.length - 1] == '"')
        span = (struct span){word + 1, span.length - 2};
    uint64_t number = 0;
    return span_to_number(span, INT64_MAX, &number) ? (int64_t)number : -1;
}

json_t *verb_number(int64_t number)
{
    return number == LIKESYNC_UNKNOWN ? json_null() : json_integer(number);
}

void verb_print_row(const json_t *row, const char *const *names)
{
    for (size_t i = 0; names[i]; i++) {
        printf("%s%s=", i > 0 ? " " : "", names[i]);
        print_plain(json_array_get(row, i));
    }
    putchar('\n');
}

void verb_print_number(const struct verb *verb)
{
    print_json_line(json_incref(verb->reply));
}
