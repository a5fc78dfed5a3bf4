/* The calls that make a pair hold, or end it. */
#include "decode.h"

static enum likesync_status decode_change(const struct call *call, const redisReply *reply)
{
    struct likesync_change *change = call->result;
    if (!is_array(reply, 3) || !decode_truth(reply->element[0], &change->state) ||
        !decode_number(reply->element[1], &change->count) ||
        !decode_truth(reply->element[2], &change->changed))
        return LIKESYNC_FAILED;
    if (call->in_doubt && change->changed == 0) /* The unanswered attempt may have done it. */
        change->changed = LIKESYNC_UNKNOWN;
    return LIKESYNC_OK;
}

static enum likesync_status write_pair(struct likesync *client, const char *function,
                                       enum effect effect, const char *verb, const char *type,
                                       const char *id, const char *user,
                                       struct likesync_change *change)
{
    *change = (struct likesync_change){LIKESYNC_UNKNOWN, LIKESYNC_UNKNOWN, LIKESYNC_UNKNOWN};
    struct call call = {
        .function = function,
        .effect = effect,
        .verb = verb,
        .words = {type, id, user},
        .word_count = 3,
        .decode = decode_change,
        .result = change,
    };
    return likesync_run(client, &call);
}

enum likesync_status likesync_like(struct likesync *client, const char *type, const char *id,
                                   const char *user, struct likesync_change *change)
{
    return write_pair(client, "likesync_like", WRITES, NULL, type, id, user, change);
}

enum likesync_status likesync_unlike(struct likesync *client, const char *type, const char *id,
                                     const char *user, struct likesync_change *change)
{
    return write_pair(client, "likesync_unlike", WRITES, NULL, type, id, user, change);
}

enum likesync_status likesync_toggle(struct likesync *client, const char *type, const char *id,
                                     const char *user, struct likesync_change *change)
{
    return write_pair(client, "likesync_toggle", WRITES_ONCE, NULL, type, id, user, change);
}

enum likesync_status likesync_follow(struct likesync *client, const char *type, const char *id,
                                     const char *user, struct likesync_change *change)
{
    return write_pair(client, "likesync_follow", WRITES, NULL, type, id, user, change);
}

enum likesync_status likesync_unfollow(struct likesync *client, const char *type, const char *id,
                                       const char *user, struct likesync_change *change)
{
    return write_pair(client, "likesync_unfollow", WRITES, NULL, type, id, user, change);
}

enum likesync_status likesync_add(struct likesync *client, const char *verb, const char *type,
                                  const char *id, const char *user, struct likesync_change *change)
{
    return write_pair(client, "likesync_add", WRITES, verb, type, id, user, change);
}

enum likesync_status likesync_remove(struct likesync *client, const char *verb, const char *type,
                                     const char *id, const char *user,
                                     struct likesync_change *change)
{
    return write_pair(client, "likesync_remove", WRITES, verb, type, id, user, change);
}

enum likesync_status likesync_flip(struct likesync *client, const char *verb, const char *type,
                                   const char *id, const char *user, struct likesync_change *change)
{
    return write_pair(client, "likesync_flip", WRITES_ONCE, verb, type, id, user, change);
}
