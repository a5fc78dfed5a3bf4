/* Reads replies. Whatever is missing or of another type reads as nil, "", 0 or the stream's start.
 */
#ifndef REDIS_REPLY_H
#define REDIS_REPLY_H

#include "base/memory.h"
#include "model/entry_id.h"

#include <hiredis.h>

const redisReply *reply_at(const redisReply *array, size_t index);

/* In an array of names and values. */
const redisReply *reply_field(const redisReply *array, const char *name);

bool reply_is_nil(const redisReply *reply);
const char *reply_string(const redisReply *reply);
struct span reply_span(const redisReply *reply);

/* Takes an integer, or a string of digits. */
int64_t reply_number(const redisReply *reply);
struct entry_id reply_entry(const redisReply *reply);

/* What the reply to a scan starts with. */
uint64_t reply_cursor(const redisReply *reply);

/* In the reply to INFO, the rest of the line that starts with "name:". */
struct span reply_info(const redisReply *info, const char *name);

/* Adds copies of an array's strings to the list. */
void reply_copy_strings(const redisReply *array, struct arena *arena, struct list *strings);

#endif
