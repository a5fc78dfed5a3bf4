#include "redis/function.h"

#include "redis/call.h"

/* NOLINTNEXTLINE(misc-no-recursion): hiredis limits how deep replies nest */
static json_t *to_json(const redisReply *reply)
{
    if (reply->type == REDIS_REPLY_INTEGER)
        return json_integer(reply->integer);
    if (reply->type != REDIS_REPLY_ARRAY) {
        json_t *string = json_string(reply->str); /* NULL for nil */
        return string ? string : json_null();
    }
    json_t *array = json_array();
    for (size_t i = 0; i < reply->elements; i++)
        json_array_append_new(array, to_json(reply->element[i]));
    return array;
}

json_t *redis_call_function(struct redis *redis, const char *name, const struct list *arguments,
                            struct error *error)
{
    redis_begin_function(redis, name);
    redis_add_all(redis, arguments);
    const redisReply *reply = redis_call(redis, error);
    return reply ? to_json(reply) : NULL;
}
