#include "model/event.h"

#include <inttypes.h>
#include <string.h>

enum {
    DESCRIBED_VALUE_MAX = 80,
    DESCRIBED_ENTRY_MAX = 600,
    REQUIRED_FIELDS = 3, /* op, type and id */
};

bool fields_read(const struct model *model, const struct entry *entry, struct fields *fields,
                 struct error *error)
{
    struct span type = {0};
    const struct {
        const char *name;
        struct span *value;
    } known[] = {
        {"op", &fields->op},
        {"type", &type},
        {"id", &fields->id},
        {"user", &fields->user},
        {"at", &fields->at},
        {"likesync_verb", &fields->verb},
        {"likesync_least", &fields->least},
        {"likesync_imported", &fields->imported},
        {"likesync_repeat", &fields->repeat},
        {"likesync_retried", &fields->retried},
        {"likesync_origin", &fields->origin},
        {"likesync_progress", &fields->progress},
        {"likesync_copy", &fields->copy},
    };
    *fields = (struct fields){0};
    size_t size = 0;
    for (size_t i = 0; i < entry->field_count; i++)
        size += entry->fields[i].length;
    if (size > LIKESYNC_EVENT_MAX)
        return FAIL(error, ERROR_INPUT, "the event is longer than %d bytes", LIKESYNC_EVENT_MAX);
    for (size_t i = 0; i + 1 < entry->field_count; i += 2) {
        struct span name = span_unquote(entry->fields[i]);
        size_t k = 0;
        while (k < COUNT_OF(known) && !span_is(name, known[k].name))
            k++;
        if (k == COUNT_OF(known))
            continue;
        if (known[k].value->bytes)
            return FAIL(error, ERROR_INPUT, "the field %s is there twice", known[k].name);
        *known[k].value = span_unquote(entry->fields[i + 1]);
    }
    for (size_t k = 0; k < REQUIRED_FIELDS; k++)
        if (!known[k].value->bytes)
            return FAIL(error, ERROR_INPUT, "the field %s is missing", known[k].name);
    fields->type = model_find_type(model, type);
    return fields->type || FAIL(error, ERROR_INPUT, "type is not one of the config's types");
}

struct span entry_field(const struct entry *entry, const char *name)
{
    for (size_t i = 0; i + 1 < entry->field_count; i += 2)
        if (span_is(span_unquote(entry->fields[i]), name))
            return span_unquote(entry->fields[i + 1]);
    return (struct span){0};
}

bool field_read_id(const char *name, const struct id_rule *rule, struct span value,
                   struct arena *arena, const char **id, struct error *error)
{
    struct error problem;
    if (!value.bytes)
        return FAIL(error, ERROR_INPUT, "the field %s is missing", name);
    if (!id_check(rule, value, &problem))
        return FAIL(error, ERROR_INPUT, "%s %s", name, problem.text);
    *id = arena_copy(arena, value.bytes, value.length);
    return true;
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
        if (i % 2 == 1 && span_is_any_case(span_unquote(entry->fields[i - 1]), TICKET_FIELD))
            text_add(text, TICKET_HIDDEN);
        else
            text_add_printable(text, entry->fields[i], DESCRIBED_VALUE_MAX);
    }
}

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
    if (!event->adds) { /* No column stores the time of an undo, but the change feed has it. */
        event->at_ms = (int64_t)MIN(at_ms, INT64_MAX);
        return true;
    }
    if (at_ms < (uint64_t)time->min_ms || at_ms > (uint64_t)time->max_ms)
        return FAIL(error, ERROR_INPUT,
                    "at must be epoch milliseconds from %" PRId64 " to %" PRId64, time->min_ms,
                    time->max_ms);
    /* Truncate to the column's precision here, since MySQL would round and MariaDB truncate. */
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

const struct replay_details *event_details(const struct event *event)
{
    static const struct replay_details none;
    return event->details ? event->details : &none;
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

const char *admin_command_kind_name(enum admin_command_kind kind)
{
    static const char *const names[] = {
        [ADMIN_RECOUNT] = "recount", [ADMIN_PRUNE] = "prune", [ADMIN_FORGET] = "forget"};
    return names[kind];
}

static enum admin_command_kind find_kind(struct span op)
{
    enum admin_command_kind kind = 0;
    while (kind < ADMIN_COMMAND_KINDS && !span_is_any_case(op, admin_command_kind_name(kind)))
        kind++;
    return kind;
}

bool is_admin_command_name(struct span op)
{
    return find_kind(op) < ADMIN_COMMAND_KINDS;
}

bool admin_command_continues(const struct admin_command *command)
{
    return entry_id_compare(command->origin, command->entry) != 0;
}

static bool is_user_type(const struct model *model, const struct type *type)
{
    return strcmp(type->name, model->user_type) == 0;
}

/* The id must be valid for at least one column in which it can appear. */
static bool read_forget(const struct model *model, const struct fields *fields, struct arena *arena,
                        struct admin_command *command, struct error *error)
{
    error_set(error, ERROR_INPUT, "no relation has the type %s", command->type->name);
    for (size_t i = 0; i < model->relations.count; i++) {
        const struct relation *relation = model->relations.items[i];
        if ((relation->type == command->type &&
             field_read_id("id", &relation->id_rule, fields->id, arena, &command->id, error)) ||
            (is_user_type(model, command->type) &&
             field_read_id("id", &relation->user_rule, fields->id, arena, &command->id, error)))
            return true;
    }
    return false;
}

bool admin_command_decode(const struct model *model, struct entry_id entry,
                          const struct fields *fields, struct arena *arena,
                          struct admin_command *command, struct error *error)
{
    *command = (struct admin_command){entry, .kind = find_kind(fields->op), .type = fields->type,
                                      .origin = entry};
    if (fields->origin.bytes &&
        !entry_id_parse(arena_copy(arena, fields->origin.bytes, fields->origin.length),
                        &command->origin))
        return FAIL(error, ERROR_INPUT, "likesync_origin must be the id of an entry");
    if (fields->progress.bytes)
        command->progress = arena_copy(arena, fields->progress.bytes, fields->progress.length);
    if (command->kind == ADMIN_FORGET)
        return read_forget(model, fields, arena, command, error);
    for (size_t i = 0; i < model->relations.count; i++) {
        const struct relation *relation = model->relations.items[i];
        if (relation->type == command->type && span_is(fields->verb, relation->verb))
            command->relation = relation;
    }
    for (size_t i = 0; command->kind == ADMIN_RECOUNT && i < model->user_counters.count; i++) {
        const struct relation *counter = model->user_counters.items[i];
        if (span_is(fields->verb, counter->verb))
            command->relation = counter;
    }
    if (!command->relation)
        return FAIL(error, ERROR_INPUT, "likesync_verb is not a verb of any relation on type %s",
                    command->type->name);
    if (!field_read_id("id", &command->relation->id_rule, fields->id, arena, &command->id, error))
        return false;
    uint64_t least = 0;
    bool keeps_counter = span_is(fields->least, "counter");
    if (fields->least.bytes && !keeps_counter && !span_to_number(fields->least, INT64_MAX, &least))
        return FAIL(error, ERROR_INPUT, "likesync_least must be a count");
    command->least = keeps_counter ? LEAST_COUNTER : (int64_t)least;
    return true;
}

bool admin_command_place(const struct model *model, const struct partition *partition,
                         const struct fields *fields, struct admin_command *command,
                         struct error *error)
{
    command->partition = partition;
    command->is_copy = command->kind == ADMIN_FORGET &&
                       (fields->copy.bytes || fields->origin.bytes) &&
                       partition_of(model, command->id) != partition;
    return command->is_copy || partition_check(model, partition, command->id, error);
}

bool admin_command_is_undone(const struct admin_command *command, struct undone_forgets undone)
{
    return command->kind == ADMIN_FORGET &&
           (entry_id_compare(command->origin, undone.to) <= 0 ||
            (command->is_copy && entry_id_compare(command->origin, undone.copies_to) <= 0));
}

bool admin_command_needs_copies(const struct admin_command *command, const struct model *model)
{
    return model->partition_count > 1 && command->kind == ADMIN_FORGET &&
           is_user_type(model, command->type) && !command->is_copy &&
           !admin_command_continues(command);
}

bool admin_command_names_target(const struct admin_command *command,
                                const struct relation *relation)
{
    if (command->relation)
        return command->relation == relation;
    return command->type == relation->type && !command->is_copy &&
           id_is_valid(&relation->id_rule, span_of(command->id));
}

bool admin_command_names_user(const struct admin_command *command, const struct model *model,
                              const struct relation *relation)
{
    return command->kind == ADMIN_FORGET && is_user_type(model, command->type) &&
           id_is_valid(&relation->user_rule, span_of(command->id));
}
