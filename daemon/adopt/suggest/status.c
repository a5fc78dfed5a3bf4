/* Rows that stay after an unlike, with a column that says whether the pair holds. */
#include "adopt/suggest/draft.h"

#include <string.h>

#define NOT_WORDS "not no none n false off"
#define ON_WORDS "valid active normal enabled on up"

/* What a value's label means. Of those that are off, the later are the better to write. */
enum sense { SENSE_UNKNOWN, SENSE_AGAINST, SENSE_NEVER, SENSE_WITHDRAWN, SENSE_ON };

static enum sense sense_of(const char *label, bool inverted)
{
    bool negated = says(label, NOT_WORDS);
    if (says(label, GONE_WORDS))
        return negated ? SENSE_ON : SENSE_WITHDRAWN;
    if (says(label, AGAINST_WORDS))
        return says(label, "un") ? SENSE_WITHDRAWN : SENSE_AGAINST;
    if (verb_in(label) || says(label, ON_WORDS))
        return negated ? SENSE_NEVER : SENSE_ON;
    /* A bare "not" may be all that is left of a word that has no translation. */
    if (says(label, "y yes true n no false none off"))
        return negated == inverted ? SENSE_ON : SENSE_NEVER;
    return SENSE_UNKNOWN;
}

static const struct code *find_on(const struct list *codes, bool inverted)
{
    for (size_t i = 0; i < codes->count; i++)
        if (sense_of(((const struct code *)codes->items[i])->label, inverted) == SENSE_ON)
            return codes->items[i];
    return NULL;
}

static const char *find_off(const struct list *codes, bool inverted, const char *on, bool is_enum)
{
    const char *off = strcmp(on, "0") == 0 ? "1" : "0";
    enum sense best = is_enum ? SENSE_UNKNOWN : SENSE_NEVER; /* An ENUM may have no 0. */
    for (size_t i = codes->count; i-- > 0;) {
        const struct code *code = codes->items[i];
        enum sense sense = sense_of(code->label, inverted);
        if (sense >= best && sense != SENSE_ON && strcmp(code->value, on) != 0) {
            off = code->value;
            best = sense;
        }
    }
    return off;
}

static void set_status(struct draft *draft, const struct field *field)
{
    if (column_is_time(field->info)) {
        draft->status = (struct choice){field, "NULL seems to mean that the pair holds"};
        return;
    }
    bool inverted = says(field->name, GONE_WORDS);
    struct list codes = codes_of(draft->survey, field);
    const struct code *on = find_on(&codes, inverted);
    if (on)
        draft->status =
            (struct choice){field, "from the column's definition or its first rows", on->value};
    else
        draft->status = (struct choice){field, "only the column's name says which value is on",
                                        inverted ? "0" : "1"};
    draft->off = find_off(&codes, inverted, draft->status.value, field->members != NULL);
}

static bool can_be_status(const struct field *field)
{
    return (column_integer_max(field->info) || column_is(field->info, "bit") ||
            field->info->collation[0]) &&
           !says(field->name, ID_WORDS " " TIME_WORDS " by count num read");
}

/* As in `is_liked` and `collect_status`. */
bool field_is_flag(const struct field *field)
{
    bool small = column_is(field->info, "tinyint") || column_is(field->info, "bit");
    return can_be_status(field) && verb_in(field->name) &&
           !says(field->name, AGAINST_WORDS " " KIND_WORDS " each mutual both") &&
           (small || says(field->name, STATUS_WORDS " is has"));
}

void split_by_flag(const struct draft *draft, struct list *parts)
{
    bool shares_rows = false;
    for (size_t i = 0; i < draft->table->fields.count; i++) {
        const struct field *field = draft->table->fields.items[i];
        if (!field_is_flag(field) || draft_uses(draft, field))
            continue;
        struct draft *part = draft_copy(draft, parts);
        part->verb = verb_in(field->name);
        part->shares_rows = shares_rows;
        shares_rows = true;
        set_status(part, field);
    }
}

static int score_status(const struct draft *draft, const struct field *field)
{
    (void)draft;
    if (says(field->name, GONE_WORDS))
        return can_be_status(field) || (column_is_time(field->info) && !field->info->required);
    return can_be_status(field) && says(field->name, STATUS_WORDS) ? 2 : 0;
}

static int score_deleted(const struct draft *draft, const struct field *field)
{
    (void)draft;
    return says(field->name, GONE_WORDS) && can_be_status(field) && field_can_be_constant(field);
}

void find_status(struct draft *draft)
{
    const struct field *field = draft_best(draft, draft->table, score_status);
    if (field && !draft->status.field)
        set_status(draft, field);
    /* Some frameworks give every table a mark for deleted rows, beside its own status. */
    field = draft_best(draft, draft->table, score_deleted);
    if (field) {
        struct draft marked = {draft->survey};
        set_status(&marked, field);
        marked.status.why = "the other rows seem to be deleted";
        draft_add_constant(draft, &draft->where, marked.status);
    }
}
