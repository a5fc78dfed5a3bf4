/* Which column is the user, and which the target. */
#include "adopt/suggest/draft.h"

#include <string.h>

#define ACTOR_WORDS "from follower fan liker subscriber source"
#define OBJECT_WORDS "to target followee followed following liked author owner be"
#define ANYTHING_WORDS "target entity object obj item subject resource ref biz likeable"

static int score_user(const struct draft *draft, const struct field *field)
{
    (void)draft;
    if (!field_is_user(field) || !field_can_be_id(field))
        return 0;
    const char *comment = field->info->comment;
    bool plain = !words_without(field->name, ID_WORDS " user member account").text[0];
    return 20 + plain + 3 * says(field->name, ACTOR_WORDS) - 3 * says(field->name, OBJECT_WORDS) +
           2 * says(comment, "from fan follower") - 6 * says(comment, "target followed") -
           8 * says(field->name, "name by");
}

static bool has_column(const struct index_info *index, const struct field *field)
{
    for (size_t i = 0; i < index->columns.count; i++)
        if (strcmp(index->columns.items[i], field->name) == 0)
            return true;
    return false;
}

static bool is_unique_with_user(const struct draft *draft, const struct field *field)
{
    for (size_t i = 0; i < draft->table->info.indexes.count; i++) {
        const struct index_info *index = draft->table->info.indexes.items[i];
        if (index->unique && has_column(index, field) && has_column(index, draft->user.field))
            return true;
    }
    return false;
}

static int score_target(const struct draft *draft, const struct field *field)
{
    struct link link = link_of_field(draft, field);
    bool is_id = field->parent || says(field->name, ID_WORDS) ||
                 (link.table && !says(field->name, KIND_WORDS " " STATUS_WORDS " " TIME_WORDS));
    if (!is_id || !field_can_be_id(field) || says(field->name, "tenant update updated folder") ||
        strcmp(words_of(field->name).text, "id") == 0)
        return 0;
    int points = 10 + 4 * is_unique_with_user(draft, field) - 5 * says(field->name, KIND_WORDS) -
                 5 * says(field->name, "by name");
    if (link_is_user(link))
        return points + (draft->verb == verb_follow ? 2 : -3);
    if (says(field->name, ANYTHING_WORDS))
        return points + 4;
    return points + 2 * (link.table || field->parent) +
           3 * says(draft->table->info.name, link.noun);
}

static void set_target(struct draft *draft, const struct field *field, const char *why)
{
    draft->target = (struct choice){field, why};
    draft->link = link_of_field(draft, field);
    if (draft->link.table || field->parent)
        return;
    /* `post_like.pid` holds posts. Tables such as `user_like` name the other side. */
    struct link named = link_of_noun(draft->survey, draft->table->info.name);
    if (named.table && named.table != draft->table && !link_is_user(named))
        draft->link = named;
    else if (draft->verb == verb_follow && !draft->link.noun[0])
        draft->link = link_of_noun(draft->survey, "user");
}

bool find_pair(struct draft *draft)
{
    draft->user.field = draft_best(draft, draft->table, score_user);
    const struct field *target =
        draft->user.field ? draft_best(draft, draft->table, score_target) : NULL;
    if (!target)
        return false;
    set_target(draft, target, NULL);
    if (draft_best(draft, draft->table, score_target))
        draft->target.why = "the likeliest of several ids";
    if (link_is_user(draft->link) || draft_best(draft, draft->table, score_user))
        draft->user.why = "of the users in a row, this seems to be the one who acts";
    return true;
}

/* As in likes (user_id, post_id NULL, comment_id NULL). */
void split_by_target(const struct draft *draft, struct list *parts)
{
    const struct field *first = draft->target.field;
    if (first->info->required || draft->where.count > 0 ||
        link_of_noun(draft->survey, draft->table->info.name).table == draft->link.table)
        return;
    struct draft rest = *draft;
    rest.target.field = NULL;
    struct list found = {0};
    for (size_t i = 0; i < draft->table->fields.count; i++) {
        const struct field *field = draft->table->fields.items[i];
        struct link link = link_of_field(draft, field);
        if (!draft_uses(&rest, field) && !field->info->required && score_target(draft, field) &&
            link.table && !link_is_user(link))
            set_target(draft_copy(draft, &found), field, "a row seems to fill only one such id");
    }
    for (size_t i = 0; found.count > 1 && i < found.count; i++)
        list_append_in(&draft->survey->arena, parts, found.items[i]);
}
