#include "cli/verb.h"

#include "cli/output.h"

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
