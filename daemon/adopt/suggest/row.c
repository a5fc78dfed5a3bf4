/* What a new row needs besides its pair. */
#include "adopt/suggest/draft.h"

#include <string.h>

enum { SECONDS_DIGITS = 10, MILLISECONDS_DIGITS = 13 };

/* Of the longest value seen, or 0. */
static size_t count_digits(const struct field *field)
{
    size_t most = 0;
    for (size_t i = 0; i < field->samples.count; i++)
        most = MAX(most, strlen(field->samples.items[i]));
    return most;
}

static int score_time(const struct draft *draft, const struct field *field)
{
    (void)draft;
    bool is_epoch = column_integer_max(field->info) >= INT32_MAX && says(field->name, TIME_WORDS) &&
                    !says(field->name, ID_WORDS " by user") &&
                    count_digits(field) <= MILLISECONDS_DIGITS;
    if ((!is_epoch && !column_is_time(field->info)) ||
        says(field->name, GONE_WORDS " update updated modify modified edit edited expire"))
        return 0;
    return 1 + says(field->name, "create created add");
}

void find_time(struct draft *draft)
{
    const struct field *field = draft_best(draft, draft->table, score_time);
    if (!field || draft->shares_rows)
        return;
    draft->time.field = field;
    if (!column_is(field->info, "bigint"))
        return;
    size_t digits = count_digits(field);
    draft->time.value = digits > 1 && digits <= SECONDS_DIGITS ? "s" : "ms";
    draft->time.why = digits > 1 ? "from the size of the times in the first rows"
                                 : "there is no time to judge by; the other unit is s";
}

/* likesync fills in times, keys and other relations' statuses by itself: see model/extras.h. */
void find_inserts(struct draft *draft)
{
    for (size_t i = 0; i < draft->table->fields.count; i++) {
        const struct field *field = draft->table->fields.items[i];
        if (!field->info->required || draft_uses(draft, field) || column_is_time(field->info) ||
            (draft->status.field && field_is_flag(field)))
            continue;
        struct choice insert = {field, "it has no default, so every new row gets this",
                                field->info->collation[0] ? "" : "0"};
        if (column_is(field->info, "date"))
            insert.value = "1970-01-01";
        if (field->parent)
            insert.why = "its foreign key will refuse this: name a row that exists";
        draft_add_constant(draft, &draft->insert, insert);
    }
}
