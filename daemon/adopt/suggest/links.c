/* Which table a name points at. */
#include "adopt/suggest/draft.h"

#include <string.h>
#include <strings.h>

#define USER_WORDS "user member account customer yonghu"
#define ROLE_WORDS                                                                                 \
    "uid author owner creator publisher writer by liker follower followee followed following fan " \
    "subscriber"
#define FILLER_WORDS "t tb tbl tab sys table info record log relation rel to from target"
#define POST_WORDS "post article blog moment"

static struct words noun_of(const char *text)
{
    return words_without(words_without_verbs(text).text, ID_WORDS " " FILLER_WORDS);
}

/* 0 if the table is not one of `noun`. */
static int fit(const struct surveyed *table, const char *noun)
{
    struct words name = noun_of(table->info.name);
    const char *last = strrchr(name.text, ' ');
    last = last ? last + 1 : name.text;
    int brevity = 99 - (int)MIN(strlen(name.text), 99);
    if (verb_in(table->info.name) || !noun[0])
        return 0;
    if (strcmp(name.text, noun) == 0 || strcmp(last, noun) == 0)
        return 300 + brevity;
    if (strcmp(noun_of(table->comment).text, noun) == 0)
        return 200 + brevity;
    bool akin = !strchr(noun, ' ') && ((says(noun, POST_WORDS) && says(last, POST_WORDS)) ||
                                       (says(noun, USER_WORDS) && says(last, USER_WORDS)));
    return akin ? 100 + brevity : 0;
}

/* "parent comment" is tried whole, and then as "comment". */
struct link link_of_noun(struct survey *survey, const char *text)
{
    struct link link = {arena_string(&survey->arena, noun_of(text).text)};
    for (const char *noun = link.noun; noun && !link.table; noun = strchr(noun, ' ')) {
        noun += *noun == ' ';
        int most = 0;
        for (size_t i = 0; i < survey->tables.count; i++) {
            int points = fit(survey->tables.items[i], noun);
            link.table = points > most ? survey->tables.items[i] : link.table;
            most = MAX(most, points);
        }
    }
    return link;
}

/* By the foreign key, or else by a primary key with the same name, such as `vid`. */
static const struct surveyed *find_parent(const struct survey *survey, const struct field *field)
{
    for (size_t i = 0; i < survey->tables.count; i++) {
        const struct surveyed *table = survey->tables.items[i];
        const struct column_info *key = table_key(&table->info);
        if (field->parent
                ? strcasecmp(table->info.name, field->parent) == 0
                : key && strcasecmp(key->name, field->name) == 0 && !verb_in(table->info.name))
            return table;
    }
    return NULL;
}

struct link link_of_field(const struct draft *draft, const struct field *field)
{
    struct survey *survey = draft->survey;
    struct link link = link_of_noun(survey, field->parent ? field->parent : field->name);
    if (!field->parent && field_is_user(field))
        return link_of_noun(survey, "user");
    if (field->parent || !link.table)
        link.table = find_parent(survey, field);
    if (field->parent || link.table)
        return link;
    struct link commented = link_of_noun(survey, field->info->comment);
    return commented.table && !strchr(commented.noun, ' ') ? commented : link;
}

bool link_is_user(struct link link)
{
    struct words name = noun_of(link.table ? link.table->info.name : link.noun);
    const char *last = strrchr(name.text, ' ');
    return says(last ? last : name.text, USER_WORDS);
}

bool field_is_user(const struct field *field)
{
    if (field->parent)
        return link_is_user((struct link){field->parent});
    /* An id that says no more than `follow_id` is a user's, but `liked_post_id` is not. */
    struct words rest = words_without(noun_of(field->name).text, ROLE_WORDS " create created");
    return field_can_be_id(field) && !says(field->name, KIND_WORDS " count num avatar nick ip") &&
           (says(field->name, USER_WORDS " uid") ||
            (!rest.text[0] &&
             (says(field->name, ROLE_WORDS " from") || verb_in(field->name) == verb_follow)));
}
