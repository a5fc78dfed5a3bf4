/* Reads replies, and trusts none of them. Arrays may be longer than expected, since later releases
 * may add elements. */
#ifndef CLIENT_DECODE_H
#define CLIENT_DECODE_H

#include "call.h"

#include <string.h>

static inline bool is_array(const redisReply *reply, size_t least)
{
    return reply->type == REDIS_REPLY_ARRAY && reply->elements >= least;
}

/* This and the next take nil as LIKESYNC_UNKNOWN. */
static inline bool decode_number(const redisReply *reply, int64_t *number)
{
    *number = reply->type == REDIS_REPLY_INTEGER ? reply->integer : LIKESYNC_UNKNOWN;
    return reply->type == REDIS_REPLY_INTEGER || reply->type == REDIS_REPLY_NIL;
}

static inline bool decode_truth(const redisReply *reply, int *truth)
{
    *truth = reply->type == REDIS_REPLY_INTEGER ? reply->integer != 0 : LIKESYNC_UNKNOWN;
    return reply->type == REDIS_REPLY_INTEGER || reply->type == REDIS_REPLY_NIL;
}

static inline bool decode_id(const redisReply *reply, char id[LIKESYNC_ID_MAX + 1])
{
    if (reply->type != REDIS_REPLY_STRING || reply->len > LIKESYNC_ID_MAX)
        return false;
    memcpy(id, reply->str, reply->len + 1);
    return true;
}

/* For a call whose result is one int64_t. */
static inline enum likesync_status decode_lone_number(const struct call *call,
                                                      const redisReply *reply)
{
    return decode_number(reply, call->result) ? LIKESYNC_OK : LIKESYNC_FAILED;
}

#endif
