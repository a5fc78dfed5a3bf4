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
    if (!*rest)
        return false;
    struct span word = next_word(rest);
    struct error unused;
    if (!id_check(rule, word, &unused))
        return false;
    memcpy(id->text, word.bytes, word.length);
    return true;
}

bool item_parse(const struct model *model, const char *text, struct item *item)
{
    *item = (struct item){.view = model_find_view(model, next_word(&text))};
    const struct view *view = item->view;
    return view && next_id(&text, view_subject_rule(view), &item->subject) &&
           (view->kind != VIEW_FLAG || next_id(&text, &view->relation->user_rule, &item->user)) &&
           !text;
}
