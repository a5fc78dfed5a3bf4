/* The verbs for cached rows. */
#include "cli/verb.h"

#include "cli/output.h"

#include <stdlib.h>

/* JSON's strings are text, so other bytes become {"hex": "..."}. */
static json_t *value_of(const struct likesync_column *column)
{
    if (!column->value)
        return json_null();
    json_t *value = json_stringn(column->value, column->length);
    if (value)
        return value;
    struct text hex = {0};
    for (size_t i = 0; i < column->length; i++)
        text_format(&hex, "%02x", (unsigned char)column->value[i]);
    value = json_pack("{ss}", "hex", text_string(&hex));
    text_free(&hex);
    return value;
}

static enum likesync_status call_rows(struct verb *verb)
{
    size_t count = verb->word_count - 1;
    struct likesync_row *rows = memory_new(count * sizeof *rows);
    enum likesync_status status =
        likesync_rows(verb->caller.client, verb->words[0], verb->words + 1, count, rows);
    verb->reply = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *row = json_array();
        for (size_t j = 0; j < rows[i].count; j++) {
            json_array_append_new(row, json_string(rows[i].columns[j].name));
            json_array_append_new(row, value_of(&rows[i].columns[j]));
        }
        json_array_append_new(verb->reply, row);
    }
    likesync_free_rows(rows, count);
    free(rows);
    return status;
}

/* Values stay in JSON, so that each row is one line whatever its users have typed. */
static void print_rows(const struct verb *verb)
{
    for (size_t i = 0; i < json_array_size(verb->reply); i++) {
        const json_t *row = json_array_get(verb->reply, i);
        printf("id=%s found=%d", verb->words[i + 1], json_array_size(row) > 0);
        for (size_t j = 0; j + 1 < json_array_size(row); j += 2) {
            printf(" %s=", json_string_value(json_array_get(row, j)));
            print_json(json_array_get(row, j + 1));
        }
        putchar('\n');
    }
}

bool command_rows(const struct invocation *invocation, struct error *error)
{
    return verb_run(invocation, call_rows, print_rows, NULL, error);
}

static enum likesync_status call_invalidate(struct verb *verb)
{
    verb->reply = json_integer(1);
    return likesync_invalidate(verb->caller.client, verb->words[0], verb->words[1]);
}

bool command_invalidate(const struct invocation *invocation, struct error *error)
{
    return verb_run(invocation, call_invalidate, NULL, NULL, error);
}
