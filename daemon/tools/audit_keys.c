/* The pass through the cache. A set is compared pair by pair, so that neither its size nor its
 * pending writes matter: first its own members, and then, if the sizes differ, MySQL's. */
#include "tools/audit.h"

#include "mysql/read.h"
#include "redis/keys.h"
#include "tools/suspects.h"

#include <inttypes.h>

enum { CHUNK = 250, VALUE_SHOWN = 40 };

/* A chunk of one view's keys. */
struct chunk {
    struct audit *audit;
    const struct view *view;
    struct list items;
    struct list noted;    /* struct item: those that differ */
    struct list readings; /* struct pair_reading, waiting to be compared */
    struct arena arena;   /* for the readings */
};

static bool is_noted(const struct chunk *chunk, const struct item *item)
{
    for (size_t i = 0; i < chunk->noted.count; i++)
        if (chunk->noted.items[i] == item)
            return true;
    return false;
}

static bool note(struct chunk *chunk, const struct item *item, const char *how, struct error *error)
{
    if (is_noted(chunk, item))
        return true;
    list_append(&chunk->noted, list_find(&chunk->items, item, item_compare));
    struct text key = {0};
    key_add(&key, item);
    bool ok = audit_note(chunk->audit, audit_scope(chunk->audit, SCOPE_KEYS, chunk->view->index),
                         subject_of(item->subject.text, item->user.text).text, error,
                         "the key %s %s", text_string(&key), how);
    text_free(&key);
    return ok;
}

static bool compare_pairs(struct chunk *chunk, struct error *error)
{
    struct list *readings = &chunk->readings;
    bool ok = suspects_keep_pairs(&chunk->audit->tool, chunk->view, readings, &chunk->arena, error);
    for (size_t i = 0; ok && i < readings->count; i++) {
        const struct pair_reading *reading = readings->items[i];
        ok = note(chunk, reading->item,
                  !reading->pair.holds ? "has a pair that MySQL lacks"
                  : reading->cached[0] ? "has a pair with another time than its row"
                                       : "lacks a pair that MySQL has",
                  error);
    }
    *readings = (struct list){0};
    arena_free(&chunk->arena);
    return ok;
}

/* The member is NULL for a flag. */
static bool add_pair(struct chunk *chunk, const struct item *item, const char *member,
                     struct error *error)
{
    struct pair_reading *reading = arena_new(&chunk->arena, sizeof *reading);
    reading->pair = item_pair(item, member ? arena_string(&chunk->arena, member) : NULL);
    reading->item = item;
    list_append_in(&chunk->arena, &chunk->readings, reading);
    return chunk->readings.count < CHUNK || compare_pairs(chunk, error);
}

static bool add_members(struct chunk *chunk, const struct item *item, const struct list *members,
                        struct error *error)
{
    for (size_t i = 0; i < members->count; i++)
        if (!add_pair(chunk, item, ((const struct member *)members->items[i])->id, error))
            return false;
    return true;
}

/* A large set is many chunks' work. */
static bool step_within_set(struct chunk *chunk, struct error *error)
{
    return audit_step(chunk->audit, audit_scope(chunk->audit, SCOPE_KEYS, chunk->view->index), 0,
                      error);
}

static bool walk_cached(struct chunk *chunk, const struct item *item, struct error *error)
{
    struct cursor cursor = {0};
    bool ok = true;
    do {
        struct arena arena = {0};
        struct member_page page = {0};
        ok = redis_scan_members(chunk->audit->tool.redis, item, &cursor, &arena, &page, error) &&
             (!page.wrong_type || note(chunk, item, "has the wrong type", error)) &&
             (!page.unreadable || note(chunk, item, "has a member that is no id", error)) &&
             add_members(chunk, item, &page.members, error) &&
             (cursor.at == 0 || step_within_set(chunk, error));
        arena_free(&arena);
    } while (ok && cursor.at != 0 && !is_noted(chunk, item));
    return ok;
}

static bool walk_stored(struct chunk *chunk, const struct item *item, struct error *error)
{
    struct bookmark bookmark = {0};
    bool ok = true;
    while (ok && !bookmark.ended && !is_noted(chunk, item)) {
        struct arena arena = {0};
        struct list members = {0};
        ok = db_read_members(chunk->audit->tool.db, item, &bookmark, &arena, &members, error) &&
             add_members(chunk, item, &members, error) &&
             (bookmark.ended || step_within_set(chunk, error));
        arena_free(&arena);
    }
    bookmark_free(&bookmark);
    return ok;
}

static bool compare_sets(struct chunk *chunk, struct arena *arena, struct error *error)
{
    for (size_t i = 0; i < chunk->items.count; i++)
        if (!walk_cached(chunk, chunk->items.items[i], error))
            return false;
    struct list sizes = number_readings_new(&chunk->items, arena);
    if (!compare_pairs(chunk, error) ||
        !suspects_keep_sizes(&chunk->audit->tool, chunk->view, &sizes, arena, error))
        return false;
    for (size_t i = 0; i < sizes.count; i++)
        if (!walk_stored(chunk, ((const struct number_reading *)sizes.items[i])->item, error))
            return false;
    return compare_pairs(chunk, error);
}

static bool compare_flags(struct chunk *chunk, struct error *error)
{
    for (size_t i = 0; i < chunk->items.count; i++)
        if (!add_pair(chunk, chunk->items.items[i], NULL, error))
            return false;
    return compare_pairs(chunk, error);
}

static bool compare_numbers(struct chunk *chunk, struct arena *arena, struct error *error)
{
    struct list readings = number_readings_new(&chunk->items, arena);
    bool ok = suspects_keep_numbers(&chunk->audit->tool, chunk->view, &readings, arena, error);
    for (size_t i = 0; ok && i < readings.count; i++) {
        const struct number_reading *reading = readings.items[i];
        struct text how = {0};
        text_add(&how, "is ");
        text_add_printable(&how, span_of(reading->cached ? reading->cached : "missing"),
                           VALUE_SHOWN);
        text_format(&how, ", but MySQL says %" PRId64, reading->tally.count);
        ok = note(chunk, reading->item, text_string(&how), error);
        text_free(&how);
    }
    return ok;
}

static bool compare_chunk(struct audit *audit, const struct view *view, struct list items,
                          struct error *error)
{
    struct chunk chunk = {audit, view, items};
    struct arena arena = {0};
    bool ok = view_is_set(view)         ? compare_sets(&chunk, &arena, error)
              : view->kind == VIEW_FLAG ? compare_flags(&chunk, error)
                                        : compare_numbers(&chunk, &arena, error);
    list_release(&chunk.noted);
    arena_free(&chunk.arena);
    arena_free(&arena);
    return ok && audit_step(audit, audit_scope(audit, SCOPE_KEYS, view->index), items.count, error);
}

/* The list is left with the items that are in the range of ids. */
static bool compare_items(struct audit *audit, const struct view *view, struct list *items,
                          struct error *error)
{
    const struct reconcile_options *options = audit->options;
    size_t kept = 0;
    for (size_t i = 0; i < items->count; i++) {
        const char *id = ((const struct item *)items->items[i])->subject.text;
        if ((!options->from || id_compare(id, options->from) >= 0) &&
            (!options->to || id_compare(id, options->to) <= 0))
            items->items[kept++] = items->items[i];
    }
    items->count = kept;
    list_sort_unique(items, item_compare);
    for (size_t start = 0; start < items->count; start += CHUNK)
        if (!compare_chunk(audit, view, list_slice(items, start, CHUNK), error))
            return false;
    return true;
}

/* Keys that are named for users lie in no range of targets. Likes received span relations. */
static bool is_chosen(const struct audit *audit, const struct view *view)
{
    const struct list *relations = &audit->tool.model->relations;
    bool by_user = view->kind == VIEW_BY_USER || view->kind == VIEW_RECEIVED;
    bool chosen = audit->chosen[view->relation->index];
    for (size_t i = 0; view->kind == VIEW_RECEIVED && i < relations->count; i++)
        if (((const struct relation *)relations->items[i])->targets.author.name)
            chosen = chosen && audit->chosen[i];
    return chosen && !(by_user && (audit->options->from || audit->options->to));
}

/* For the application, a missing key says "none", so each that MySQL knows of must be there. */
static bool walk_expected(struct audit *audit, const struct view *view,
                          const struct relation *relation, struct error *error)
{
    struct bookmark bookmark = {.ended = !view->name || !view->owned || !is_chosen(audit, view)};
    bool ok = true;
    while (ok && !bookmark.ended) {
        struct arena arena = {0};
        struct list items = {0};
        ok = db_read_subjects(audit->tool.db, view, relation, &bookmark, &arena, &items, error) &&
             redis_keep_missing(audit->tool.redis, view, &items, error) &&
             compare_items(audit, view, &items, error);
        arena_free(&arena);
    }
    bookmark_free(&bookmark);
    return ok;
}

bool audit_keys(struct audit *audit, struct error *error)
{
    const struct model *model = audit->tool.model;
    struct key_scan scan = {.markers = true};
    bool ok = true;
    do {
        struct key_page page;
        ok = redis_scan_keys(audit->tool.redis, &scan, &page, error);
        for (size_t i = 0; ok && i < model->views.count; i++)
            ok = !is_chosen(audit, model->views.items[i]) ||
                 compare_items(audit, model->views.items[i], &page.items[i], error);
        key_page_close(&page);
    } while (ok && scan.cursor.at != 0);

    for (size_t i = 0; ok && i < model->relations.count; i++) {
        const struct relation *relation = model->relations.items[i];
        for (size_t kind = 0; ok && kind < RELATION_VIEWS; kind++)
            ok = walk_expected(audit, &relation->views[kind], relation, error);
        ok = ok && (!relation->targets.author.name ||
                    walk_expected(audit, &model->received, relation, error));
    }
    return ok;
}
