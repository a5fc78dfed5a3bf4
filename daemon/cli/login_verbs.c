/* The verbs for cached rows.
 *
 * The verbs for login tickets and captchas. */
#include "cli/verb.h"

#include <stdlib.h>
#include <string.h>

/* JSON's strings are text, so other bytes become {"hex": "..."}. */
static json_t *value_of(const struct likesync_column *column)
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

static enum likesync_status call_rows(struct verb *verb)
{
    size_t count = verb->word_count - 1;
    struct likesync_row *rows = memory_new(count * sizeof *rows);
    enum likesync_status status =
        likesync_rows(verb->caller.client, verb->words[0], verb->words + 1, count, rows);
    verb->reply = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *row = json_array();
        for (size_t j = 0; j < rows[i].count; j++) {
            json_array_append_new(row, json_string(rows[i].columns[j].name));
            json_array_append_new(row, value_of(&rows[i].columns[j]));
        }
        json_array_append_new(verb->reply, row);
    }
    likesync_free_rows(rows, count);
    free(rows);
    return status;
}

/* Values stay in JSON, so that each row is one line whatever its users have typed. */
static void print_rows(const struct verb *verb)
{
    for (size_t i = 0; i < json_array_size(verb->reply); i++) {
        const json_t *row = json_array_get(verb->reply, i);
        printf("id=%s found=%d", verb->words[i + 1], json_array_size(row) > 0);
        for (size_t j = 0; j + 1 < json_array_size(row); j += 2) {
            printf(" %s=", json_string_value(json_array_get(row, j)));
            print_json(json_array_get(row, j + 1));
        }
        putchar('\n');
    }
}

bool command_rows(const struct invocation *invocation, struct error *error)
{
    return verb_run(invocation, call_rows, print_rows, NULL, error);
}

static enum likesync_status call_invalidate(struct verb *verb)
{
    verb->reply = json_integer(1);
    return likesync_invalidate(verb->caller.client, verb->words[0], verb->words[1]);
}

bool command_invalidate(const struct invocation *invocation, struct error *error)
{
    return verb_run(invocation, call_invalidate, NULL, NULL, error);
}

/* Longer than any ticket, so that the function refuses a line that was cut. */
struct ticket {
    char line[LIKESYNC_EVENT_MAX + 2];
};

/* The first argument, or for "-" a line of standard input, which no process list shows. */
static const char *read_ticket(const struct verb *verb, struct ticket *ticket)
{
    if (strcmp(verb->words[0], "-") != 0)
        return verb->words[0];
    if (!fgets(ticket->line, sizeof ticket->line, stdin))
        return "";
    ticket->line[strcspn(ticket->line, "\r\n")] = '\0';
    return ticket->line;
}

static enum likesync_status call_issue(struct verb *verb)
{
    struct ticket ticket;
    int64_t expires_ms = 0;
    enum likesync_status status =
        likesync_ticket_issue(verb->caller.client, read_ticket(verb, &ticket), verb->words[1],
                              verb_parse_number(verb->words[2]), &expires_ms);
    verb->reply = verb_number(expires_ms);
    return status;
}

bool command_ticket_issue(const struct invocation *invocation, struct error *error)
{
    return verb_run(invocation, call_issue, verb_print_number, NULL, error);
}

static enum likesync_status call_lookup(struct verb *verb)
{
    struct ticket ticket;
    struct likesync_login login;
    enum likesync_status status =
        likesync_ticket_lookup(verb->caller.client, read_ticket(verb, &ticket), &login);
    verb->reply =
        login.valid ? json_pack("[so]", login.user, verb_number(login.expires_ms)) : json_array();
    return status;
}

static void print_login(const struct verb *verb)
{
    verb_print_row(verb->reply, (const char *[]){"user", "expires", NULL});
}

bool command_ticket_lookup(const struct invocation *invocation, struct error *error)
{
    return verb_run(invocation, call_lookup, print_login,
                    "the ticket is unknown, expired or logged out", error);
}

/* For "-" it takes every line: to stop at the first would leave the rest valid, and exit 0. */
static enum likesync_status call_logout(struct verb *verb)
{
    struct ticket ticket;
    verb->reply = json_integer(1);
    enum likesync_status status = LIKESYNC_OK;
    do
        status = likesync_ticket_logout(verb->caller.client, read_ticket(verb, &ticket));
    while (status == LIKESYNC_OK && strcmp(verb->words[0], "-") == 0 && !feof(stdin) &&
           !ferror(stdin));
    return status;
}

bool command_ticket_logout(const struct invocation *invocation, struct error *error)
{
    return verb_run(invocation, call_logout, NULL, NULL, error);
}

static enum likesync_status call_store(struct verb *verb)
{
    verb->reply = json_integer(1);
    return likesync_captcha_store(verb->caller.client, verb->words[0], verb->words[1]);
}

bool command_captcha_store(const struct invocation *invocation, struct error *error)
{
    return verb_run(invocation, call_store, NULL, NULL, error);
}

static enum likesync_status call_check(struct verb *verb)
{
    int correct = 0;
    enum likesync_status status =
        likesync_captcha_check(verb->caller.client, verb->words[0], verb->words[1], &correct);
    verb->reply = json_integer(correct);
    return status;
}

bool command_captcha_check(const struct invocation *invocation, struct error *error)
{
    return verb_run(invocation, call_check, NULL,
                    "the answer is wrong, or the captcha has expired or was tried before", error);
}
