/* The key, the counter and the author in the table of targets. */
#include "adopt/suggest/draft.h"

#include <strings.h>

static int score_id(const struct draft *draft, const struct field *field)
{
    const struct field *target = draft->target.field;
    if (!field_can_be_id(field))
        return 0;
    if (target->parent)
        return strcasecmp(field->name, target->parent_key) == 0;
    /* As in post (id, post_id), where the second is the one that other tables hold. */
    struct link link = link_of_field(draft, field);
    const char *twin = link_is_user(link) ? "user_id" : target->name;
    return 2 * (link.table == draft->link.table && strcasecmp(field->name, twin) == 0) +
           (field->info == table_key(&draft->link.table->info));
}

static int score_counter(const struct draft *draft, const struct field *field)
{
    const char *comment = field->info->comment;
    if (column_integer_max(field->info) <= UINT8_MAX ||
        says(field->name, "id is " AGAINST_WORDS " " STATUS_WORDS " " KIND_WORDS " at date"))
        return 0;
    /* A user's follow_count and like_count are more often of what they do than what they get. */
    if (link_is_user(draft->link))
        return draft->verb == verb_follow
                   ? 2 * says(field->name, "follower fan subscriber") + says(comment, "fan")
                   : 0;
    return 4 * says(field->name, draft->verb->words) + 2 * says(comment, draft->verb->words) +
           says(field->name, draft->verb->kin);
}

static int score_author(const struct draft *draft, const struct field *field)
{
    if (field == draft->id.field || !field_is_user(field) || !field_can_be_id(field) ||
        says(field->name, "to target parent last update updated audit"))
        return 0;
    bool is_id = field->parent || column_integer_max(field->info) || says(field->name, ID_WORDS);
    return is_id ? 2 + says(field->name, "author") - says(field->name, "by reply") : 0;
}

void find_targets(struct draft *draft)
{
    const struct surveyed *table = draft->link.table;
    draft->id.field = table ? draft_best(draft, table, score_id) : NULL;
    if (!draft->id.field)
        return;
    draft->id.why = draft->target.field->parent ? NULL : "by its name, as there is no foreign key";
    draft->counter = (struct choice){draft_best(draft, table, score_counter),
                                     "it seems to count these pairs; likesync will write it"};
    /* An author's `received` adds up every relation that names one. */
    if (draft->verb == verb_like && !link_is_user(draft->link))
        draft->author = (struct choice){draft_best(draft, table, score_author),
                                        "this user seems to receive the likes"};
}
