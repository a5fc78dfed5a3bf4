/* The values of a type or status column, and what each means. */
#include "adopt/suggest/draft.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

static void add_code(struct arena *arena, struct list *codes, struct span value, struct span label)
{
    for (size_t i = 0; i < codes->count; i++)
        if (span_is_any_case(value, ((struct code *)codes->items[i])->value))
            return;
    struct code *code = arena_new(arena, sizeof *code);
    code->value = arena_copy(arena, value.bytes, value.length);
    code->label = arena_copy(arena, label.bytes, label.length);
    list_append_in(arena, codes, code);
}

/* "1-post, 2-comment", or "liked is 0, cancelled is 1". */
static void add_numbered(struct arena *arena, struct list *codes, const char *comment)
{
    bool labels_lead = comment[0] && isdigit((unsigned char)comment[strlen(comment) - 1]);
    const char *end = comment;
    for (const char *at = strpbrk(end, DIGITS); at; at = strpbrk(end, DIGITS)) {
        struct span before = {end, (size_t)(at - end)};
        end = at + strspn(at, DIGITS);
        struct span after = {end, strcspn(end, DIGITS)};
        while (at[0] == '0' && at + 1 < end)
            at++;
        at -= at > comment && at[-1] == '-' && !labels_lead;
        add_code(arena, codes, (struct span){at, (size_t)(end - at)}, labels_lead ? before : after);
    }
}

/* "enum('post','comment')". A member with a quote in it comes out in pieces. */
static void add_members(struct arena *arena, struct list *codes, const char *members)
{
    for (const char *at = strchr(members, '\''); at; at = strchr(at + 1, '\'')) {
        struct span member = {at + 1, strcspn(at + 1, "'")};
        add_code(arena, codes, member, member);
        at += member.length + (at[1 + member.length] != '\0');
    }
}

/* "What is liked: POST or COMMENT". Only words that mean something here are taken for values. */
static void add_named(struct survey *survey, struct list *codes, const char *comment)
{
    comment = strchr(comment, ':') ? strchr(comment, ':') : comment;
    for (const char *at = strpbrk(comment, LETTERS); at; at = strpbrk(at, LETTERS)) {
        const char *word = arena_copy(&survey->arena, at, strspn(at, LETTERS));
        if (verb_in(word) || says(word, GONE_WORDS " active") || link_of_noun(survey, word).table)
            add_code(&survey->arena, codes, span_of(word), span_of(word));
        at += strlen(word);
    }
}

struct list codes_of(struct survey *survey, const struct field *field)
{
    struct list codes = {0};
    if (field->members)
        add_members(&survey->arena, &codes, field->members);
    else
        add_numbered(&survey->arena, &codes, field->info->comment);
    bool numbered = codes.count > 0;
    for (size_t i = 0; i < field->samples.count; i++) {
        struct span sample = span_of(field->samples.items[i]);
        add_code(&survey->arena, &codes, sample, sample);
    }
    if (numbered || !field->info->collation[0])
        return codes;
    add_named(survey, &codes, field->info->comment);
    if (says(field->name, "yn"))
        add_members(&survey->arena, &codes, "'Y','N'");
    return codes;
}
