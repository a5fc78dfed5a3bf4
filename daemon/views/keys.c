#include "views/keys.h"

#include <string.h>

enum { JAVA_STRING_HEAD = 7 }; /* the mark, a tag and a length */

enum { SCAN_COUNT = 500 };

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
static bool read_ids(const struct view *view, struct span ids, struct view_key *item)
{
    if (!view_is_keyed_by_pair(view))
        return id_copy(view_id_rule(view), ids, &item->id);
    const char *end = memchr(ids.bytes, view->infix[0], ids.length);
    struct span first = {ids.bytes, end ? (size_t)(end - ids.bytes) : ids.length};
    struct span second = {first.bytes + first.length, ids.length - first.length};
    return strip_start(&second, view->infix) &&
           id_copy(&view->relation->id_rule, view->user_first ? second : first, &item->id) &&
           id_copy(&view->relation->user_rule, view->user_first ? first : second, &item->user);
}

static enum key_kind find_view(const struct model *model, struct span key, struct view_key *item)
{
    const struct view *alike = NULL;
    for (size_t i = 0; i < model->views.count; i++) {
        *item = (struct view_key){model->views.items[i]};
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
                        struct view_key *item)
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

void key_add(struct text *text, const struct view_key *item)
{
    const struct view *view = item->view;
    const struct id *first =
        view_is_keyed_by_pair(view) && view->user_first ? &item->user : &item->id;
    const struct id *second = first == &item->user ? &item->id : &item->user;
    text_format(text, "%s%s%s%s%s", view->prefix, first->text, view->infix, second->text,
                view->suffix);
}

bool is_java_serialized(struct span bytes)
{
    return bytes.length >= 4 && memcmp(bytes.bytes, "\xAC\xED\x00\x05", 4) == 0;
}

void key_page_open(struct key_page *page, const struct model *model)
{
    *page = (struct key_page){0};
    page->items = arena_new(&page->arena, model->views.count * sizeof *page->items);
}

void key_page_close(struct key_page *page)
{
    arena_free(&page->arena);
}

void key_page_add(struct key_page *page, const struct config *config, struct span key, bool markers)
{
    struct view_key item = {0};
    enum key_kind kind = key_parse(&config->model, config->stream, key, &item);
    if (kind == KEY_VIEW || (kind == KEY_MARKER && markers)) {
        struct view_key *copy = arena_new(&page->arena, sizeof *copy);
        *copy = item;
        list_append_in(&page->arena, &page->items[item.view->index], copy);
    } else if (kind != KEY_MARKER) {
        struct odd_key *odd = arena_new(&page->arena, sizeof *odd);
        struct span name = {arena_copy(&page->arena, key.bytes, key.length), key.length};
        *odd = (struct odd_key){kind, name, item.view};
        list_append_in(&page->arena, &page->odd, odd);
    }
}

bool redis_scan_keys(struct redis *redis, struct key_scan *scan, struct key_page *page,
                     struct error *error)
{
    const struct model *model = &redis_config(redis)->model;
    key_page_open(page, model);
    redis_begin(redis, "SCAN");
    redis_add_cursor(redis, scan->cursor.at);
    redis_add(redis, "COUNT");
    redis_add_number(redis, SCAN_COUNT);
    if (scan->type) {
        redis_add(redis, "TYPE");
        redis_add(redis, scan->type);
    }
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;

    scan->cursor.at = reply_cursor(reply);
    struct reply keys = reply_at(reply, 1);
    for (size_t i = 0; i < reply_count(keys); i++)
        key_page_add(page, redis_config(redis), reply_span(reply_at(keys, i)), scan->markers);
    for (size_t i = 0; i < model->views.count; i++)
        list_sort_unique(&page->items[i], view_key_compare);
    return reply_check(reply, error);
}

void redis_add_view_key(struct redis *redis, const struct view_key *item)
{
    struct text key = {0};
    key_add(&key, item);
    redis_add(redis, text_string(&key));
    text_free(&key);
}

const char *string_key_type(const struct view *view)
{
    (void)view;
    return "string";
}

bool string_key_is_serialized(struct redis *redis, const struct view_key *key, bool *serialized,
                              struct error *error)
{
    redis_begin(redis, "MGET");
    redis_add_view_key(redis, key);
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;
    struct reply value = reply_at(reply, 0);
    *serialized = !reply_is_nil(value) && is_java_serialized(reply_span(value));
    return reply_check(reply, error);
}
