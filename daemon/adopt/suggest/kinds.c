/* One table for several relations, with a column that says which a row belongs to. */
#include "adopt/suggest/draft.h"

#include "base/text.h"

static int score_kind(const struct draft *draft, const struct field *field)
{
    (void)draft;
    return says(field->name, KIND_WORDS) && !says(field->name, TIME_WORDS) &&
           (field->info->collation[0] || column_integer_max(field->info)) &&
           field_can_be_constant(field);
}

/* A type may have an id column of its own. */
static int score_own_column(const struct draft *draft, const struct field *field)
{
    return says(field->name, ID_WORDS) && field_can_be_id(field) && !field_is_user(field) &&
           link_of_field(draft, field).table == draft->link.table;
}

static void read_label(struct draft *part, const struct code *code, bool only)
{
    struct link link = link_of_noun(part->survey, code->label);
    const struct verb *verb = verb_in(code->label);
    part->verb = verb ? verb : part->verb;
    if (link.table) {
        part->link = link;
        const struct field *own = draft_best(part, part->table, score_own_column);
        part->target.field = own ? own : part->target.field;
    } else if (!verb && !only) {
        struct text noun = {0};
        text_format(&noun, link.noun[0] ? "%s" : "%skind %s", link.noun, code->value);
        part->link = (struct link){arena_string(&part->survey->arena, text_string(&noun))};
        text_free(&noun);
    }
}

void split_by_kind(const struct draft *draft, struct list *parts)
{
    const struct field *field = draft_best(draft, draft->table, score_kind);
    if (!field)
        return;
    struct list codes = codes_of(draft->survey, field);
    bool names_verbs = false;
    bool names_tables = false;
    for (size_t i = 0; i < codes.count; i++) {
        const char *label = ((const struct code *)codes.items[i])->label;
        bool is_table = link_of_noun(draft->survey, label).table;
        names_tables = names_tables || is_table;
        names_verbs = names_verbs || (verb_in(label) && !is_table);
    }
    /* Where the target is known, a type that names nothing tells no relations apart. */
    bool is_known =
        link_is_user(draft->link) ? field_is_user(draft->target.field) : draft->link.table != NULL;
    if (!names_verbs && !names_tables && is_known)
        return;

    struct code fallback = {field->info->fallback ? field->info->fallback : "1", ""};
    const char *why = codes.count > 0
                          ? "from the column's definition or its first rows"
                          : "no value is known: copy this relation for each that you use";
    for (size_t i = 0; i < MAX(codes.count, 1); i++) {
        const struct code *code = codes.count > 0 ? codes.items[i] : &fallback;
        if (says(code->label, AGAINST_WORDS " not " GONE_WORDS) ||
            (names_verbs && !verb_in(code->label)))
            continue;
        struct draft *part = draft_copy(draft, parts);
        draft_add_constant(part, &part->where, (struct choice){field, why, code->value});
        read_label(part, code, codes.count <= 1);
    }
}
