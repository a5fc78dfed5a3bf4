/* The calls for cached rows. */
#include "decode.h"

#include <stdlib.h>

static const char *copy_to(char **space, const redisReply *string)
{
    const char *copy = memcpy(*space, string->str, string->len + 1);
    *space += string->len + 1;
    return copy;
}

/* One allocation holds the columns, and then their strings. */
static enum likesync_status decode_row(const redisReply *reply, struct likesync_row *row)
{
    if (!is_array(reply, 0) || reply->elements % 2 != 0)
        return LIKESYNC_FAILED;
    size_t count = reply->elements / 2;
    if (count == 0) {
        row->found = 0;
        return LIKESYNC_OK;
    }
    size_t size = count * sizeof *row->columns;
    for (size_t i = 0; i < reply->elements; i++) {
        const redisReply *part = reply->element[i];
        if (part->type == REDIS_REPLY_STRING)
            size += part->len + 1;
        else if (part->type != REDIS_REPLY_NIL || i % 2 == 0)
            return LIKESYNC_FAILED;
    }
    struct likesync_column *columns = calloc(1, size);
    if (!columns)
        return LIKESYNC_NO_MEMORY;
    char *space = (char *)(columns + count);
    for (size_t i = 0; i < count; i++) {
        const redisReply *value = reply->element[2 * i + 1];
        columns[i].name = copy_to(&space, reply->element[2 * i]);
        if (value->type == REDIS_REPLY_STRING) {
            columns[i].value = copy_to(&space, value);
            columns[i].length = value->len;
        }
    }
    *row = (struct likesync_row){1, count, columns};
    return LIKESYNC_OK;
}

/* Keeps what earlier attempts have found. */
static enum likesync_status decode_rows(const struct call *call, const redisReply *reply)
{
    if (!is_array(reply, call->id_count))
        return LIKESYNC_FAILED;
    struct likesync_row *rows = call->result;
    enum likesync_status all = LIKESYNC_OK;
    for (size_t i = 0; i < call->id_count; i++) {
        if (rows[i].found != LIKESYNC_UNKNOWN)
            continue;
        if (reply->element[i]->type == REDIS_REPLY_NIL) {
            all = LIKESYNC_COLD;
            continue;
        }
        enum likesync_status status = decode_row(reply->element[i], &rows[i]);
        if (status != LIKESYNC_OK)
            return status;
    }
    return all;
}

enum likesync_status likesync_rows(struct likesync *client, const char *name,
                                   const char *const *ids, size_t id_count,
                                   struct likesync_row *rows)
{
    for (size_t i = 0; i < id_count; i++)
        rows[i] = (struct likesync_row){LIKESYNC_UNKNOWN};
    struct call call = {
        .function = "likesync_rows",
        .effect = READS,
        .words = {name},
        .word_count = 1,
        .ids = ids,
        .id_count = id_count,
        .decode = decode_rows,
        .result = rows,
    };
    return likesync_run(client, &call);
}

void likesync_free_rows(struct likesync_row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(rows[i].columns);
        rows[i] = (struct likesync_row){LIKESYNC_UNKNOWN};
    }
}

enum likesync_status likesync_invalidate(struct likesync *client, const char *name, const char *id)
{
    struct call call = {"likesync_invalidate", WRITES, .words = {name, id}, .word_count = 2};
    return likesync_run(client, &call);
}
