#include "model/fields.h"

enum { DESCRIBED_VALUE_MAX = 80, DESCRIBED_ENTRY_MAX = 600, REQUIRED_FIELDS = 3 };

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
    };
    *fields = (struct fields){0};
    if (!check_size(entry, error))
        return false;
    for (size_t i = 0; i + 1 < entry->field_count; i += 2) {
        struct span name = unquote(entry->fields[i]);
        size_t k = 0;
        while (k < COUNT_OF(known) && !span_is(name, known[k].name))
            k++;
        if (k == COUNT_OF(known))
            continue;
        if (known[k].value->bytes)
            return FAIL(error, ERROR_INPUT, "the field %s is there twice", known[k].name);
        *known[k].value = unquote(entry->fields[i + 1]);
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
        if (span_is(unquote(entry->fields[i]), name))
            return unquote(entry->fields[i + 1]);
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
        if (i % 2 == 1 && span_is_any_case(unquote(entry->fields[i - 1]), TICKET_FIELD))
            text_add(text, TICKET_HIDDEN);
        else
            text_add_printable(text, entry->fields[i], DESCRIBED_VALUE_MAX);
    }
}
