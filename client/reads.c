/* The calls that read counts and states. */
#include "decode.h"

static enum likesync_status decode_states(const struct call *call, const redisReply *reply)
{
    if (!is_array(reply, call->id_count))
        return LIKESYNC_FAILED;
    struct likesync_state *states = call->result;
    enum likesync_status status = LIKESYNC_OK;
    for (size_t i = 0; i < call->id_count; i++) {
        const redisReply *row = reply->element[i];
        if (!is_array(row, 2) || !decode_truth(row->element[0], &states[i].state) ||
            !decode_number(row->element[1], &states[i].count))
            return LIKESYNC_FAILED;
        if (states[i].state == LIKESYNC_UNKNOWN || states[i].count == LIKESYNC_UNKNOWN)
            status = LIKESYNC_COLD;
    }
    return status;
}

static enum likesync_status read_states(struct likesync *client, const char *function,
                                        const char *verb, const char *type, const char *viewer,
                                        const char *const *ids, size_t id_count,
                                        struct likesync_state *states)
{
    for (size_t i = 0; i < id_count; i++)
        states[i] = (struct likesync_state){LIKESYNC_UNKNOWN, LIKESYNC_UNKNOWN};
    struct call call = {
        .function = function,
        .effect = READS,
        .verb = verb,
        .words = {type, viewer},
        .word_count = 2,
        .ids = ids,
        .id_count = id_count,
        .decode = decode_states,
        .result = states,
    };
    return likesync_run(client, &call);
}

enum likesync_status likesync_likes(struct likesync *client, const char *type, const char *viewer,
                                    const char *const *ids, size_t id_count,
                                    struct likesync_state *states)
{
    return read_states(client, "likesync_likes", NULL, type, viewer, ids, id_count, states);
}

enum likesync_status likesync_follows(struct likesync *client, const char *type, const char *viewer,
                                      const char *const *ids, size_t id_count,
                                      struct likesync_state *states)
{
    return read_states(client, "likesync_follows", NULL, type, viewer, ids, id_count, states);
}

enum likesync_status likesync_states(struct likesync *client, const char *verb, const char *type,
                                     const char *viewer, const char *const *ids, size_t id_count,
                                     struct likesync_state *states)
{
    return read_states(client, "likesync_states", verb, type, viewer, ids, id_count, states);
}

enum likesync_status likesync_received(struct likesync *client, const char *user, int64_t *count)
{
    *count = LIKESYNC_UNKNOWN;
    struct call call = {
        .function = "likesync_received",
        .effect = READS,
        .words = {user},
        .word_count = 1,
        .decode = decode_lone_number,
        .result = count,
    };
    return likesync_run(client, &call);
}
