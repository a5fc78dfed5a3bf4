#include "adopt/suggest/draft.h"

#include <ctype.h>
#include <strings.h>

const struct field *draft_best(const struct draft *draft, const struct surveyed *table,
                               field_score *score)
{
    const struct field *best = NULL;
    int most = 0;
    for (size_t i = 0; i < table->fields.count; i++) {
        const struct field *field = table->fields.items[i];
        int points = table == draft->table && draft_uses(draft, field) ? 0 : score(draft, field);
        best = points > most ? field : best;
        most = MAX(most, points);
    }
    return best;
}

bool draft_uses(const struct draft *draft, const struct field *field)
{
    for (size_t i = 0; i < draft->where.count; i++)
        if (field == ((const struct choice *)draft->where.items[i])->field)
            return true;
    return field == draft->target.field || field == draft->user.field ||
           field == draft->time.field || field == draft->status.field ||
           (field->info == table_key(&draft->table->info) && !field->parent);
}

struct draft *draft_copy(const struct draft *draft, struct list *drafts)
{
    struct draft *copy = arena_new(&draft->survey->arena, sizeof *copy);
    *copy = *draft;
    copy->where = (struct list){0};
    for (size_t i = 0; i < draft->where.count; i++)
        list_append_in(&draft->survey->arena, &copy->where, draft->where.items[i]);
    list_append_in(&draft->survey->arena, drafts, copy);
    return copy;
}

void draft_add_constant(const struct draft *draft, struct list *constants, struct choice choice)
{
    struct choice *copy = arena_new(&draft->survey->arena, sizeof *copy);
    *copy = choice;
    list_append_in(&draft->survey->arena, constants, copy);
}

bool field_can_be_id(const struct field *field)
{
    return column_integer_max(field->info) > UINT8_MAX || column_is(field->info, "varchar") ||
           column_is(field->info, "char");
}

/* In `where` and `insert`, a column's name is a setting's, which libconfig cannot quote. */
bool field_can_be_constant(const struct field *field)
{
    for (const char *at = field->name; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '_' && *at != '-')
            return false;
    return isalpha((unsigned char)field->name[0]) && strcasecmp(field->name, "true") != 0 &&
           strcasecmp(field->name, "false") != 0;
}
