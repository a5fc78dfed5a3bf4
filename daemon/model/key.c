#include "model/key.h"

#include <string.h>

enum { JAVA_STRING_HEAD = 7 }; /* the mark, a tag and a length */

static bool strip_start(struct span *span, const char *start)
{
    size_t length = strlen(start);
    if (span->length < length || memcmp(span->bytes, start, length) != 0)
        return false;
    *span = (struct span){span->bytes + length, span->length - length};
    return true;
}

static bool strip_end(struct span *span, const char *end)
{
    size_t length = strlen(end);
    if (span->length < length || memcmp(span->bytes + span->length - length, end, length) != 0)
        return false;
    span->length -= length;
    return true;
}

/* No id holds the first character of what separates it from the next. */
static bool read_ids(const struct view *view, struct span ids, struct item *item)
{
    if (view->kind != VIEW_FLAG)
        return id_copy(view_subject_rule(view), ids, &item->subject);
    const char *end = memchr(ids.bytes, view->infix[0], ids.length);
    struct span first = {ids.bytes, end ? (size_t)(end - ids.bytes) : ids.length};
    struct span second = {first.bytes + first.length, ids.length - first.length};
    return strip_start(&second, view->infix) &&
           id_copy(&view->relation->id_rule, view->user_first ? second : first, &item->subject) &&
           id_copy(&view->relation->user_rule, view->user_first ? first : second, &item->user);
}

static enum key_kind find_view(const struct model *model, struct span key, struct item *item)
{
    const struct view *alike = NULL;
    for (size_t i = 0; i < model->views.count; i++) {
        *item = (struct item){model->views.items[i]};
        struct span ids = key;
        if (!strip_start(&ids, item->view->prefix) || !strip_end(&ids, item->view->suffix))
            continue;
        if (read_ids(item->view, ids, item))
            return KEY_VIEW;
        alike = item->view;
    }
    item->view = alike;
    return alike ? KEY_MISNAMED : KEY_OTHER;
}

enum key_kind key_parse(const struct model *model, const char *stream, struct span key,
                        struct item *item)
{
    struct span rest = key;
    if (is_java_serialized(key) && key.length > JAVA_STRING_HEAD) {
        rest = (struct span){key.bytes + JAVA_STRING_HEAD, key.length - JAVA_STRING_HEAD};
        return find_view(model, rest, item) == KEY_VIEW ? KEY_SERIALIZED : KEY_OTHER;
    }
    if (!strip_start(&rest, stream) || (rest.length > 0 && rest.bytes[0] != ':'))
        return find_view(model, key, item);
    bool marks = strip_start(&rest, ":marker:") && find_view(model, rest, item) == KEY_VIEW;
    return marks ? KEY_MARKER : KEY_OTHER;
}

void key_add(struct text *text, const struct item *item)
{
    const struct view *view = item->view;
    const struct id *first =
        view->kind == VIEW_FLAG && view->user_first ? &item->user : &item->subject;
    const struct id *second = first == &item->user ? &item->subject : &item->user;
    text_format(text, "%s%s%s%s%s", view->prefix, first->text, view->infix, second->text,
                view->suffix);
}

bool is_java_serialized(struct span bytes)
{
    return bytes.length >= 4 && memcmp(bytes.bytes, "\xAC\xED\x00\x05", 4) == 0;
}
