#include "model/event.h"

#include <inttypes.h>

static bool find_relation(const struct model *model, const struct fields *fields,
                          struct event *event, struct error *error)
{
    for (size_t i = 0; i < model->relations.count; i++) {
        event->relation = model->relations.items[i];
        if (event->relation->type != fields->type)
            continue;
        event->adds = span_is_any_case(fields->op, event->relation->verb);
        if (event->adds || span_is_any_case(fields->op, event->relation->undo_verb))
            return true;
    }
    return FAIL(error, ERROR_INPUT, "op is not a verb of any relation on type %s",
                fields->type->name);
}

static bool read_time(struct span value, struct event *event, struct error *error)
{
    const struct time_column *time = &event->relation->pairs.time;
    uint64_t at_ms = event->entry.ms;
    if (value.bytes && !span_to_number(value, UINT64_MAX, &at_ms))
        return FAIL(error, ERROR_INPUT, "at must be epoch milliseconds, as a plain decimal");
    if (!event->adds)
        return true; /* Its time is not stored. */
    if (at_ms < (uint64_t)time->min_ms || at_ms > (uint64_t)time->max_ms)
        return FAIL(error, ERROR_INPUT,
                    "at must be epoch milliseconds from %" PRId64 " to %" PRId64, time->min_ms,
                    time->max_ms);
    /* Left to themselves, MySQL rounds and MariaDB cuts. */
    event->at_ms = (int64_t)at_ms / time->step_ms * time->step_ms;
    return true;
}

bool event_decode(const struct model *model, struct entry_id entry, const struct fields *fields,
                  struct arena *arena, struct event *event, struct error *error)
{
    *event = (struct event){.entry = entry,
                            .imported = fields->imported.bytes != NULL,
                            .repeats = fields->repeat.bytes != NULL,
                            .retried = fields->retried.bytes != NULL};
    return find_relation(model, fields, event, error) &&
           field_read_id("id", &event->relation->id_rule, fields->id, arena, &event->id, error) &&
           field_read_id("user", &event->relation->user_rule, fields->user, arena, &event->user,
                         error) &&
           read_time(fields->at, event, error);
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
