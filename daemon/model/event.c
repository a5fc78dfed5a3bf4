#include "model/event.h"

#include <inttypes.h>

enum field { FIELD_OP, FIELD_TYPE, FIELD_ID, FIELD_USER, FIELD_AT, FIELD_COUNT };
static const char *const field_names[] = {"op", "type", "id", "user", "at"};

enum { DESCRIBED_VALUE_MAX = 80, DESCRIBED_ENTRY_MAX = 600 };

/* Spring's Jackson serializer writes every string as JSON. */
static struct span unquote(struct span span)
{
    if (span.length >= 2 && span.bytes[0] == '"' && span.bytes[span.length - 1] == '"')
        return (struct span){span.bytes + 1, span.length - 2};
    return span;
}

static bool check_size(const struct entry *entry, struct error *error)
{
    size_t size = 0;
    for (size_t i = 0; i < entry->field_count; i++)
        size += entry->fields[i].length;
    if (size > LIKESYNC_EVENT_MAX)
        return FAIL(error, ERROR_INPUT, "the event is longer than %d bytes", LIKESYNC_EVENT_MAX);
    return true;
}

static bool find_fields(const struct entry *entry, struct span values[FIELD_COUNT],
                        struct error *error)
{
    for (size_t i = 0; i + 1 < entry->field_count; i += 2) {
        struct span name = unquote(entry->fields[i]);
        size_t field = 0;
        while (field < FIELD_COUNT && !span_is(name, field_names[field]))
            field++;
        if (field == FIELD_COUNT)
            continue;
        if (values[field].bytes)
            return FAIL(error, ERROR_INPUT, "the field %s is there twice", field_names[field]);
        values[field] = unquote(entry->fields[i + 1]);
    }
    for (size_t field = 0; field < FIELD_AT; field++)
        if (!values[field].bytes)
            return FAIL(error, ERROR_INPUT, "the field %s is missing", field_names[field]);
    return true;
}

static bool find_relation(const struct model *model, const struct span values[FIELD_COUNT],
                          struct event *event, struct error *error)
{
    const struct type *type = model_find_type(model, values[FIELD_TYPE]);
    if (!type)
        return FAIL(error, ERROR_INPUT, "type is not one of the config's types");
    for (size_t i = 0; i < model->relations.count; i++) {
        event->relation = model->relations.items[i];
        if (event->relation->type != type)
            continue;
        event->adds = span_is_any_case(values[FIELD_OP], event->relation->verb);
        if (event->adds || span_is_any_case(values[FIELD_OP], event->relation->undo_verb))
            return true;
    }
    return FAIL(error, ERROR_INPUT, "op is not a verb of any relation on type %s", type->name);
}

static bool read_id(const char *name, const struct id_rule *rule, struct span value,
                    struct arena *arena, const char **id, struct error *error)
{
    struct error problem;
    if (!id_check(rule, value, &problem))
        return FAIL(error, ERROR_INPUT, "%s %s", name, problem.text);
    *id = arena_copy(arena, value.bytes, value.length);
    return true;
}

static bool read_time(struct span value, struct event *event, struct error *error)
{
    const struct pair_table *pairs = &event->relation->pairs;
    uint64_t at_ms = event->entry.ms;
    if (value.bytes && !span_to_number(value, UINT64_MAX, &at_ms))
        return FAIL(error, ERROR_INPUT, "at must be epoch milliseconds, as a plain decimal");
    if (!event->adds)
        return true; /* Its time is not stored. */
    if (at_ms < (uint64_t)pairs->time_min_ms || at_ms > (uint64_t)pairs->time_max_ms)
        return FAIL(error, ERROR_INPUT,
                    "at must be epoch milliseconds from %" PRId64 " to %" PRId64,
                    pairs->time_min_ms, pairs->time_max_ms);
    /* Left to themselves, MySQL rounds and MariaDB cuts. */
    event->at_ms = (int64_t)at_ms / pairs->time_step_ms * pairs->time_step_ms;
    return true;
}

bool event_decode(const struct model *model, const struct entry *entry, struct arena *arena,
                  struct event *event, struct error *error)
{
    struct span values[FIELD_COUNT] = {0};
    *event = (struct event){.entry = entry->id};
    return check_size(entry, error) && find_fields(entry, values, error) &&
           find_relation(model, values, event, error) &&
           read_id("id", &event->relation->id_rule, values[FIELD_ID], arena, &event->id, error) &&
           read_id("user", &event->relation->user_rule, values[FIELD_USER], arena, &event->user,
                   error) &&
           read_time(values[FIELD_AT], event, error);
}

void entry_describe(const struct entry *entry, struct text *text)
{
    size_t start = text->length;
    for (size_t i = 0; i < entry->field_count; i++) {
        text_add(text, i > 0 ? " " : "");
        if (text->length - start > DESCRIBED_ENTRY_MAX) {
            text_add(text, "...");
            return;
        }
        text_add_printable(text, entry->fields[i], DESCRIBED_VALUE_MAX);
    }
}

void event_describe(const struct event *event, struct text *text)
{
    const struct relation *relation = event->relation;
    text_format(text, "op %s type %s id %s user %s",
                event->adds ? relation->verb : relation->undo_verb, relation->type->name, event->id,
                event->user);
    if (event->adds)
        text_format(text, " at %" PRId64, event->at_ms);
}
