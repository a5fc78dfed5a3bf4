/* A table that has a user and a target gives one draft. That is split if several relations share
 * the table. Each part that some name gives a verb is then filled in, and named. */
#include "adopt/suggest/guess.h"

#include "adopt/suggest/draft.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define NOTICE_WORDS "notification notice notify remind"
#define RECORD_WORDS "message event feed log history count stat statistic point task report"

enum { TYPE_MAX = 32 };

static void (*const splits[])(const struct draft *, struct list *) = {
    split_by_kind, split_by_kind, /* one for the verb and one for the type */
    split_by_target, split_by_flag};

static void (*const steps[])(struct draft *) = {find_status, find_time, find_inserts, find_targets};

/* Posts, folders and notices also have a user and an id, and may speak of likes. */
static bool may_hold_pairs(const struct surveyed *table)
{
    const char *name = table->info.name;
    for (size_t i = 0; i < table->fields.count; i++) {
        const char *column = ((const struct field *)table->fields.items[i])->name;
        if (verb_in(name)
                ? !words_without(column, "name content body").text[0] && words_of(column).text[0]
                : says(column, "title content body text password") &&
                      !says(column, ID_WORDS " " KIND_WORDS))
            return false;
    }
    return !says(name, NOTICE_WORDS " likesync") &&
           (verb_in(name) ? !says(name, AGAINST_WORDS) : !says(name, RECORD_WORDS));
}

bool guess_wants_samples(const struct surveyed *table, const struct field *field)
{
    return (says(field->name, KIND_WORDS " " STATUS_WORDS) ||
            (column_is(field->info, "bigint") && says(field->name, TIME_WORDS))) &&
           may_hold_pairs(table);
}

static int score_follower(const struct draft *draft, const struct field *field)
{
    (void)draft;
    return field_is_user(field) && verb_in(field->name) == verb_follow;
}

static struct list split_table(struct survey *survey, const struct surveyed *table)
{
    struct draft whole = {survey, table, verb_in(table->info.name)};
    if (!whole.verb) {
        whole.why = "from the table's columns or comment, as its name does not say";
        whole.verb =
            draft_best(&whole, table, score_follower) ? verb_follow : verb_in(table->comment);
    }
    struct list drafts = {0};
    if (may_hold_pairs(table) && find_pair(&whole))
        draft_copy(&whole, &drafts);
    for (size_t i = 0; i < COUNT_OF(splits); i++) {
        struct list parts = {0};
        for (size_t j = 0; j < drafts.count; j++) {
            size_t before = parts.count;
            splits[i](drafts.items[j], &parts);
            if (parts.count == before)
                list_append_in(&survey->arena, &parts, drafts.items[j]);
        }
        drafts = parts;
    }
    return drafts;
}

/* Skips a first word that most tables have, such as the project's name. */
static const char *skip_prefix(const struct survey *survey, const char *noun)
{
    size_t length = strcspn(noun, " ") + 1;
    size_t count = 0;
    for (size_t i = 0; i < survey->tables.count; i++) {
        const struct surveyed *table = survey->tables.items[i];
        count += strncmp(words_of(table->info.name).text, noun, length) == 0;
    }
    return noun[length - 1] && 4 * count > 3 * survey->tables.count ? noun + length : noun;
}

static const char *name_type(const struct draft *draft)
{
    struct link link = draft->link;
    if (link_is_user(link))
        return "user";
    if (link.table)
        link = link_of_noun(draft->survey, link.table->info.name);
    const char *noun = link.noun[0] ? skip_prefix(draft->survey, link.noun) : "item";
    char *type = arena_copy(&draft->survey->arena, noun, MIN(strlen(noun), TYPE_MAX));
    for (char *at = type; *at; at++)
        *at = isalnum((unsigned char)*at) ? (char)tolower((unsigned char)*at) : '_';
    return type;
}

/* No two relations may take the same events, or move the same counter. */
static void set_apart(struct draft *draft, const struct list *earlier)
{
    size_t twins = 0;
    for (size_t i = 0; i < earlier->count; i++) {
        const struct draft *other = earlier->items[i];
        twins += other->verb == draft->verb && strcmp(other->type, draft->type) == 0;
        if (other->counter.field == draft->counter.field)
            draft->counter.field = NULL;
    }
    char name[TYPE_MAX];
    snprintf(name, sizeof name, "%s_%zu", draft->verb->name, twins + 1);
    draft->name = twins > 0 ? arena_string(&draft->survey->arena, name) : draft->verb->name;
    if (twins > 0)
        draft->why = "an earlier relation has this verb and type: rename one, or remove it";
}

struct list guess_relations(struct survey *survey)
{
    struct list found = {0};
    for (size_t i = 0; i < survey->tables.count; i++) {
        struct list drafts = split_table(survey, survey->tables.items[i]);
        for (size_t j = 0; j < drafts.count; j++) {
            struct draft *draft = drafts.items[j];
            if (!draft->verb)
                continue;
            for (size_t step = 0; step < COUNT_OF(steps); step++)
                steps[step](draft);
            draft->type = name_type(draft);
            set_apart(draft, &found);
            list_append_in(&survey->arena, &found, draft);
        }
    }
    return found;
}
