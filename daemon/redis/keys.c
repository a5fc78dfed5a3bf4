#include "redis/keys.h"

#include "redis/call.h"

#include <stdlib.h>

#define SCORE_MAX 1e15

enum { SCAN_COUNT = 500 };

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
    struct item item = {0};
    enum key_kind kind = key_parse(&config->model, config->stream, key, &item);
    if (kind == KEY_VIEW || (kind == KEY_MARKER && markers)) {
        struct item *copy = arena_new(&page->arena, sizeof *copy);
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
        list_sort_unique(&page->items[i], item_compare);
    return reply_check(reply, error);
}

static int64_t time_of_score(struct reply score)
{
    double value = strtod(reply_string(score), NULL);
    return value >= 0 && value < SCORE_MAX ? (int64_t)value : -1;
}

static void take_members(const struct view *view, struct reply flat, struct arena *arena,
                         struct member_page *page)
{
    for (size_t i = 0; i < reply_count(flat); i += view->sorted ? 2 : 1) {
        struct span id = reply_span(reply_at(flat, i));
        if (!id_is_valid(view_member_rule(view), id)) {
            page->unreadable++;
            page->serialized = page->serialized || is_java_serialized(id) || id.bytes[0] == '"';
            continue;
        }
        struct member *member = arena_new(arena, sizeof *member);
        member->id = arena_copy(arena, id.bytes, id.length);
        member->since_ms = view->sorted ? time_of_score(reply_at(flat, i + 1)) : 0;
        list_append_in(arena, &page->members, member);
    }
}

bool redis_scan_members(struct redis *redis, const struct item *item, struct cursor *cursor,
                        struct arena *arena, struct member_page *page, struct error *error)
{
    redis_begin(redis, item->view->sorted ? "ZSCAN" : "SSCAN");
    redis_add_view_key(redis, item);
    redis_add_cursor(redis, cursor->at);
    redis_add(redis, "COUNT");
    redis_add_number(redis, SCAN_COUNT);
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error)) {
        page->wrong_type = redis_refused_with(redis, "WRONGTYPE");
        cursor->at = 0;
        return page->wrong_type;
    }
    cursor->at = reply_cursor(reply);
    take_members(item->view, reply_at(reply, 1), arena, page);
    return reply_check(reply, error);
}
