#include "redis/reply.h"

#include <stdlib.h>
#include <string.h>

static const redisReply nil = {.type = REDIS_REPLY_NIL};

const redisReply *reply_at(const redisReply *array, size_t index)
{
    return index < array->elements ? array->element[index] : &nil;
}

const redisReply *reply_field(const redisReply *array, const char *name)
{
    for (size_t i = 0; i < array->elements; i += 2)
        if (strcmp(reply_string(array->element[i]), name) == 0)
            return reply_at(array, i + 1);
    return &nil;
}

bool reply_is_nil(const redisReply *reply)
{
    return reply->type == REDIS_REPLY_NIL;
}

const char *reply_string(const redisReply *reply)
{
    return reply->str ? reply->str : "";
}

struct span reply_span(const redisReply *reply)
{
    return (struct span){reply_string(reply), reply->str ? reply->len : 0};
}

int64_t reply_number(const redisReply *reply)
{
    return reply->str ? strtoll(reply->str, NULL, 10) : reply->integer;
}

struct entry_id reply_entry(const redisReply *reply)
{
    struct entry_id id;
    return entry_id_parse(reply_string(reply), &id) ? id : (struct entry_id){0};
}

uint64_t reply_cursor(const redisReply *reply)
{
    return strtoull(reply_string(reply_at(reply, 0)), NULL, 10);
}

struct span reply_info(const redisReply *info, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = strchr(reply_string(info), '\n'); at; at = strchr(at + 1, '\n'))
        if (strncmp(at + 1, name, length) == 0 && at[1 + length] == ':')
            return (struct span){at + length + 2, strcspn(at + length + 2, "\r\n")};
    return span_of("");
}

void reply_copy_strings(const redisReply *array, struct arena *arena, struct list *strings)
{
    for (size_t i = 0; i < array->elements; i++)
        list_append(strings, arena_string(arena, reply_string(array->element[i])));
}
