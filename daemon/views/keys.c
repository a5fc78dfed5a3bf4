/* A key's name is its partition's prefix, its view's prefix, one or two ids with an infix between
 * them, and a suffix. */
#include "views/keys.h"

#include "base/uuid.h"

#include <string.h>

/* A server looks through the keys of all its partitions to find those of one. */
enum { SCAN_COUNT = 500, PARTITION_SCAN_COUNT = 2000 };
enum { JAVA_STRING_HEAD = 7 }; /* bytes: the magic number and version, a type tag and a length */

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

/* The first id ends at the infix's first character, which only a UUID may contain. */
static bool read_ids(const struct view *view, struct span ids, struct view_key *key)
{
    if (!view_is_keyed_by_pair(view))
        return id_copy(view_id_rule(view), ids, &key->id);
    const struct relation *relation = view->relation;
    bool is_uuid = view->user_first ? relation->user_rule.uuid : relation->id_rule.uuid;
    const char *end = memchr(ids.bytes, view->infix[0], ids.length);
    size_t length = end ? (size_t)(end - ids.bytes) : ids.length;
    struct span first = {ids.bytes, is_uuid ? MIN(UUID_LENGTH, ids.length) : length};
    struct span second = {first.bytes + first.length, ids.length - first.length};
    return strip_start(&second, view->infix) &&
           id_copy(&relation->id_rule, view->user_first ? second : first, &key->id) &&
           id_copy(&relation->user_rule, view->user_first ? first : second, &key->user);
}

static enum key_kind find_view(const struct model *model, struct span name, struct view_key *key)
{
    const struct view *misnamed = NULL;
    for (size_t i = 0; i < model->views.count; i++) {
        *key = (struct view_key){model->views.items[i]};
        struct span ids = name;
        if (!strip_start(&ids, key->view->prefix) || !strip_end(&ids, key->view->suffix))
            continue;
        if (read_ids(key->view, ids, key))
            return KEY_VIEW;
        misnamed = key->view;
    }
    key->view = misnamed;
    return misnamed ? KEY_MISNAMED : KEY_OTHER;
}

/* Takes a name without the partition's prefix. */
static enum key_kind parse_in_partition(const struct model *model, const char *stream,
                                        const char *prefix, struct span name, struct view_key *key)
{
    struct span rest = name;
    if (is_java_serialized(name) && name.length > JAVA_STRING_HEAD) {
        rest = (struct span){name.bytes + JAVA_STRING_HEAD, name.length - JAVA_STRING_HEAD};
        return find_view(model, rest, key) == KEY_VIEW ? KEY_SERIALIZED : KEY_OTHER;
    }
    if (!strip_start(&rest, stream) || (rest.length > 0 && rest.bytes[0] != ':'))
        return find_view(model, name, key);
    if (strip_start(&rest, ":" INTERNAL_KEYS)) /* an internal view's */
        return find_view(model, name, key) == KEY_VIEW ? KEY_VIEW : KEY_OTHER;
    bool is_marker = strip_start(&rest, MARKER_INFIX) && strip_start(&rest, prefix) &&
                     find_view(model, rest, key) == KEY_VIEW;
    return is_marker ? KEY_MARKER : KEY_OTHER;
}

enum key_kind key_parse(const struct model *model, const char *stream, struct span name,
                        struct view_key *key)
{
    const struct partition *partition = partition_of_key(model, name);
    if (!partition)
        return KEY_OTHER;
    strip_start(&name, partition->prefix);
    enum key_kind kind = parse_in_partition(model, stream, partition->prefix, name, key);
    bool has_id = kind == KEY_VIEW || kind == KEY_MARKER;
    return has_id && partition_of(model, key->id.text) != partition ? KEY_MISNAMED : kind;
}

void key_add_of_ids(struct text *text, const struct partition *partition, const struct view *view,
                    const char *id, const char *user)
{
    bool user_first = view_is_keyed_by_pair(view) && view->user_first;
    const char *parts[] = {partition->prefix, view->prefix,           user_first ? user : id,
                           view->infix,       user_first ? id : user, view->suffix};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        text_add(text, parts[i]);
}

void key_add(struct text *text, const struct model *model, const struct view_key *key)
{
    key_add_of_ids(text, partition_of(model, key->id.text), key->view, key->id.text,
                   key->user.text);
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

void key_page_add(struct key_page *page, const struct config *config, struct span name,
                  bool markers)
{
    struct view_key key = {0};
    enum key_kind kind = key_parse(&config->model, config->stream, name, &key);
    if (kind == KEY_VIEW || (kind == KEY_MARKER && markers)) {
        struct view_key *copy = arena_new(&page->arena, sizeof *copy);
        *copy = key;
        list_append_in(&page->arena, &page->items[key.view->index], copy);
    } else if (kind != KEY_MARKER) {
        struct odd_key *odd = arena_new(&page->arena, sizeof *odd);
        const char *bytes = arena_copy(&page->arena, name.bytes, name.length);
        *odd = (struct odd_key){kind, {bytes, name.length}, key.view};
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
    redis_add_number(redis, model->partitioned ? PARTITION_SCAN_COUNT : SCAN_COUNT);
    struct text pattern = {0};
    text_format(&pattern, "%s%s", scan->whole_server ? "" : redis_partition(redis)->prefix,
                scan->pattern ? scan->pattern : "*");
    redis_add(redis, "MATCH");
    redis_add(redis, text_string(&pattern));
    text_free(&pattern);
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

void redis_add_view_key(struct redis *redis, const struct view_key *key)
{
    struct text name = {0};
    key_add(&name, redis_model(redis), key);
    redis_add(redis, text_string(&name));
    text_free(&name);
}

void redis_add_marker_key(struct redis *redis, const struct view_key *key)
{
    struct text name = {0};
    text_format(&name, "%s" MARKER_INFIX, redis_stream(redis));
    key_add(&name, redis_model(redis), key);
    redis_add(redis, text_string(&name));
    text_free(&name);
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
