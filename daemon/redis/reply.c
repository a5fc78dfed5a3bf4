#include "redis/reply.h"

#include <hiredis.h>
#include <stdlib.h>
#include <string.h>

/* Unless `found`, records what was expected, for reply_check. Returns `found`. */
static bool expect(struct reply reply, bool found, const char *what)
{
    if (!found && !reply.source->expected)
        reply.source->expected = what;
    return found;
}

static struct reply missing_element(struct reply array, const char *what)
{
    static const redisReply nil = {.type = REDIS_REPLY_NIL};
    expect(array, false, what);
    return (struct reply){&nil, array.source};
}

bool reply_check(struct reply reply, struct error *error)
{
    const struct reply_source *source = reply.source;
    return !source->expected ||
           FAIL(error, ERROR_SERVER, "Redis at %s: unexpected reply to %s: expected %s",
                source->address, source->command, source->expected);
}

bool reply_is_nil(struct reply reply)
{
    return reply.node->type == REDIS_REPLY_NIL;
}

bool reply_is_integer(struct reply reply)
{
    return reply.node->type == REDIS_REPLY_INTEGER;
}

size_t reply_count(struct reply array)
{
    return expect(array, array.node->type == REDIS_REPLY_ARRAY, "an array") ? array.node->elements
                                                                            : 0;
}

struct reply reply_at(struct reply array, size_t index)
{
    if (index >= reply_count(array))
        return missing_element(array, "a longer array");
    return (struct reply){array.node->element[index], array.source};
}

/* Returns the index of the field's value, or 0 if there is no such field. */
static size_t find_field(struct reply array, const char *name)
{
    for (size_t i = 0; i < reply_count(array); i += 2)
        if (span_is(reply_span(reply_at(array, i)), name))
            return i + 1;
    return 0;
}

bool reply_has_field(struct reply array, const char *name)
{
    return find_field(array, name) > 0;
}

struct reply reply_field(struct reply array, const char *name)
{
    size_t index = find_field(array, name);
    return index > 0 ? reply_at(array, index) : missing_element(array, name);
}

struct span reply_span(struct reply reply)
{
    const redisReply *node = reply.node;
    bool is_text = node->type == REDIS_REPLY_STRING || node->type == REDIS_REPLY_STATUS;
    return expect(reply, is_text, "a string") ? (struct span){node->str, node->len} : span_of("");
}

const char *reply_string(struct reply reply)
{
    return reply_span(reply).bytes;
}

int64_t reply_number(struct reply reply)
{
    if (reply_is_integer(reply))
        return reply.node->integer;
    const char *text = reply.node->type == REDIS_REPLY_STRING ? reply.node->str : "";
    bool negative = text[0] == '-';
    uint64_t number = 0;
    if (!expect(reply, span_to_number(span_of(text + negative), INT64_MAX, &number), "an integer"))
        return 0;
    return negative ? -(int64_t)number : (int64_t)number;
}

bool reply_bool(struct reply reply)
{
    int64_t number = reply_number(reply);
    expect(reply, number == 0 || number == 1, "1 or 0");
    return number == 1;
}

struct entry_id reply_entry(struct reply reply)
{
    struct entry_id id;
    bool parsed = entry_id_parse(reply_string(reply), &id);
    return expect(reply, parsed, "a stream entry's id") ? id : (struct entry_id){0};
}

uint64_t reply_cursor(struct reply reply)
{
    uint64_t cursor = 0;
    bool parsed = span_to_number(reply_span(reply_at(reply, 0)), UINT64_MAX, &cursor);
    return expect(reply, parsed, "a cursor") ? cursor : 0;
}

const char *reply_optional_string(struct reply reply)
{
    return reply_is_nil(reply) ? "" : reply_string(reply);
}

int64_t reply_optional_number(struct reply reply)
{
    return reply_is_nil(reply) ? 0 : reply_number(reply);
}

struct entry_id reply_optional_entry(struct reply reply)
{
    return reply_is_nil(reply) ? (struct entry_id){0} : reply_entry(reply);
}

struct span reply_info(struct reply info, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = strchr(reply_string(info), '\n'); at; at = strchr(at + 1, '\n'))
        if (strncmp(at + 1, name, length) == 0 && at[1 + length] == ':')
            return (struct span){at + length + 2, strcspn(at + length + 2, "\r\n")};
    return span_of("");
}

int64_t reply_info_number(struct reply info, const char *name)
{
    return strtoll(reply_info(info, name).bytes, NULL, 10);
}
