/* The verbs for login tickets and captchas. */
#include "cli/verb.h"

#include <string.h>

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
