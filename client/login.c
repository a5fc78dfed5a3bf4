/* The calls for login tickets and captchas. */
#include "decode.h"

#include <inttypes.h>
#include <stdio.h>

enum likesync_status likesync_ticket_issue(struct likesync *client, const char *ticket,
                                           const char *user, int64_t lifetime_ms,
                                           int64_t *expires_ms)
{
    *expires_ms = LIKESYNC_UNKNOWN;
    char lifetime[24];
    snprintf(lifetime, sizeof lifetime, "%" PRId64, lifetime_ms);
    struct call call = {
        .function = "likesync_ticket_issue",
        .effect = WRITES,
        .secret = true,
        .words = {ticket, user, lifetime},
        .word_count = 3,
        .decode = decode_lone_number,
        .result = expires_ms,
    };
    return likesync_run(client, &call);
}

static enum likesync_status decode_login(const struct call *call, const redisReply *reply)
{
    struct likesync_login *login = call->result;
    if (is_array(reply, 0) && reply->elements == 0)
        return LIKESYNC_OK;
    login->valid = is_array(reply, 2) && decode_number(reply->element[1], &login->expires_ms) &&
                   decode_id(reply->element[0], login->user);
    return login->valid ? LIKESYNC_OK : LIKESYNC_FAILED;
}

enum likesync_status likesync_ticket_lookup(struct likesync *client, const char *ticket,
                                            struct likesync_login *login)
{
    *login = (struct likesync_login){.expires_ms = LIKESYNC_UNKNOWN};
    struct call call = {
        .function = "likesync_ticket_lookup",
        .effect = READS,
        .secret = true,
        .words = {ticket},
        .word_count = 1,
        .decode = decode_login,
        .result = login,
    };
    return likesync_run(client, &call);
}

enum likesync_status likesync_ticket_logout(struct likesync *client, const char *ticket)
{
    struct call call = {
        .function = "likesync_ticket_logout",
        .effect = WRITES,
        .secret = true,
        .words = {ticket},
        .word_count = 1,
    };
    return likesync_run(client, &call);
}

enum likesync_status likesync_captcha_store(struct likesync *client, const char *owner,
                                            const char *text)
{
    struct call call = {
        .function = "likesync_captcha_store",
        .effect = WRITES,
        .secret = true,
        .words = {owner, text},
        .word_count = 2,
    };
    return likesync_run(client, &call);
}

enum likesync_status likesync_captcha_check(struct likesync *client, const char *owner,
                                            const char *answer, int *correct)
{
    int64_t verdict = 0;
    struct call call = {
        .function = "likesync_captcha_check",
        .effect = WRITES_ONCE,
        .secret = true,
        .words = {owner, answer},
        .word_count = 2,
        .decode = decode_lone_number,
        .result = &verdict,
    };
    enum likesync_status status = likesync_run(client, &call);
    *correct = verdict == 1;
    return status;
}
