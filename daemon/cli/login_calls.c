/* The commands for cached rows, login tickets and captchas. */
#include "cli/call.h"

#include <stdlib.h>
#include <string.h>

/* Longer than any valid ticket, so that a line that was cut short is refused. */
struct ticket {
    char line[LIKESYNC_EVENT_MAX + 2];
};

/* A JSON string must be UTF-8, so any other value becomes {"hex": "..."}. */
static json_t *column_to_json(const struct likesync_column *column)
{
    if (!column->value)
        return json_null();
    json_t *value = json_stringn(column->value, column->length);
    if (value)
        return value;
    struct text hex = {0};
    for (size_t i = 0; i < column->length; i++)
        text_format(&hex, "%02x", (unsigned char)column->value[i]);
    value = json_pack("{ss}", "hex", text_string(&hex));
    text_free(&hex);
    return value;
}

/* Prints the values as JSON, so that a row stays on one line even if it contains line breaks. */
static void print_rows(const struct call *call, const json_t *reply)
{
    for (size_t i = 0; i < json_array_size(reply); i++) {
        const json_t *row = json_array_get(reply, i);
        printf("id=%s found=%d", call->args[i + 1], json_array_size(row) > 0);
        for (size_t j = 0; j + 1 < json_array_size(row); j += 2) {
            printf(" %s=", json_string_value(json_array_get(row, j)));
            print_json(json_array_get(row, j + 1));
        }
        putchar('\n');
    }
}

bool command_rows(const struct invocation *invocation, struct error *error)
{
    struct call *call = call_open(invocation);
    size_t count = call->arg_count - 1;
    struct likesync_row *rows = memory_new(count * sizeof *rows);
    enum likesync_status status =
        likesync_rows(call->client, call->args[0], call->args + 1, count, rows);
    json_t *reply = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *row = json_array();
        for (size_t j = 0; j < rows[i].count; j++) {
            json_array_append_new(row, json_string(rows[i].columns[j].name));
            json_array_append_new(row, column_to_json(&rows[i].columns[j]));
        }
        json_array_append_new(reply, row);
    }
    likesync_free_rows(rows, count);
    free(rows);
    return call_finish(call, status, reply, print_rows, error);
}

bool command_invalidate(const struct invocation *invocation, struct error *error)
{
    struct call *call = call_open(invocation);
    enum likesync_status status = likesync_invalidate(call->client, call->args[0], call->args[1]);
    return call_finish(call, status, json_integer(1), NULL, error);
}

/* Returns the first argument. For "-" it reads a line of standard input instead, which keeps the
 * ticket out of the process list. */
static const char *read_ticket(const struct call *call, struct ticket *ticket)
{
    if (strcmp(call->args[0], "-") != 0)
        return call->args[0];
    if (!fgets(ticket->line, sizeof ticket->line, stdin))
        return "";
    ticket->line[strcspn(ticket->line, "\r\n")] = '\0';
    return ticket->line;
}

bool command_ticket_issue(const struct invocation *invocation, struct error *error)
{
    struct call *call = call_open(invocation);
    struct ticket ticket;
    int64_t expires_ms = 0;
    enum likesync_status status =
        likesync_ticket_issue(call->client, read_ticket(call, &ticket), call->args[1],
                              call_parse_number(call->args[2]), &expires_ms);
    return call_finish(call, status, number_or_null(expires_ms), print_number, error);
}

static void print_login(const struct call *call, const json_t *reply)
{
    (void)call;
    print_row(reply, (const char *[]){"user", "expires", NULL});
}

bool command_ticket_lookup(const struct invocation *invocation, struct error *error)
{
    struct call *call = call_open(invocation);
    call->no_message = "the ticket is unknown, expired or logged out";
    struct ticket ticket;
    struct likesync_login login;
    enum likesync_status status =
        likesync_ticket_lookup(call->client, read_ticket(call, &ticket), &login);
    json_t *reply = login.valid ? json_pack("[so]", login.user, number_or_null(login.expires_ms))
                                : json_array();
    return call_finish(call, status, reply, print_login, error);
}

/* For "-", logs out the ticket on every line. Stopping after the first would report success while
 * the others are still valid. */
bool command_ticket_logout(const struct invocation *invocation, struct error *error)
{
    struct call *call = call_open(invocation);
    struct ticket ticket;
    enum likesync_status status = LIKESYNC_OK;
    do
        status = likesync_ticket_logout(call->client, read_ticket(call, &ticket));
    while (status == LIKESYNC_OK && strcmp(call->args[0], "-") == 0 && !feof(stdin) &&
           !ferror(stdin));
    return call_finish(call, status, json_integer(1), NULL, error);
}

bool command_captcha_store(const struct invocation *invocation, struct error *error)
{
    struct call *call = call_open(invocation);
    enum likesync_status status =
        likesync_captcha_store(call->client, call->args[0], call->args[1]);
    return call_finish(call, status, json_integer(1), NULL, error);
}

bool command_captcha_check(const struct invocation *invocation, struct error *error)
{
    struct call *call = call_open(invocation);
    call->no_message = "the answer is wrong, or the captcha has expired or was tried before";
    int correct = 0;
    enum likesync_status status =
        likesync_captcha_check(call->client, call->args[0], call->args[1], &correct);
    return call_finish(call, status, json_integer(correct), NULL, error);
}
