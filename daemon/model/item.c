#include "model/item.h"

#include <stdio.h>
#include <string.h>

struct subject subject_of(const char *id, const char *user)
{
    struct subject subject;
    snprintf(subject.text, sizeof subject.text, "%s%s%s", id, user[0] ? " " : "", user);
    return subject;
}

/* Moves `*rest` past the next word, and to NULL after the last. */
static struct span next_word(const char **rest)
{
    struct span word = {*rest, strcspn(*rest, " ")};
    *rest = word.bytes[word.length] ? word.bytes + word.length + 1 : NULL;
    return word;
}

static bool next_id(const char **rest, const struct id_rule *rule, struct id *id)
{
    return *rest && id_copy(rule, next_word(rest), id);
}

bool item_parse_subject(const struct view *view, const char *text, struct item *item)
{
    *item = (struct item){view};
    return next_id(&text, view_subject_rule(view), &item->subject) &&
           (view->kind != VIEW_FLAG || next_id(&text, &view->relation->user_rule, &item->user)) &&
           !text;
}

bool item_parse(const struct model *model, const char *text, struct item *item)
{
    const struct view *view = model_find_view(model, next_word(&text));
    return view && item_parse_subject(view, text, item);
}

struct pair item_pair(const struct item *item, const char *member)
{
    if (item->view->kind == VIEW_BY_USER)
        return (struct pair){member, item->subject.text};
    return (struct pair){item->subject.text, member ? member : item->user.text};
}

int item_compare(const void *a, const void *b)
{
    const struct item *left = *(void *const *)a;
    const struct item *right = *(void *const *)b;
    int order = id_compare(left->subject.text, right->subject.text);
    return order ? order : id_compare(left->user.text, right->user.text);
}
