/* Shows what the keys hold, for a comparison with MySQL: lua/inspect.lua.
 * `cached` is NULL where there is nothing to compare. Its storage is in `arena`.
 *
 * Compares a chunk of one view with MySQL, under live traffic.
 *
 * A first look takes no lock, so a commit or a settle may come between its two sides. What differs
 * there is only a suspect. Suspects are looked at again with the checkpoint row locked and the
 * cache settled up to it, which stops the flushes for a few milliseconds.
 *
 * The pass through the cache. A set is compared pair by pair, so that neither its size nor its
 * pending writes matter: first its own members, and then, if the sizes differ, MySQL's. */
#include "leader/checkpoint_row.h"
#include "repair/reconcile.h"
#include "views/keys.h"

#include <inttypes.h>

enum { SETTLE_WAIT_MS = 1000 };

enum { KEYS_PER_CHUNK = 250, VALUE_SHOWN = 40 };

/* Leaves in the list the items whose keys do not exist. */
static bool redis_keep_missing(struct redis *redis, const struct view *view, struct list *items,
                               struct error *error)
{
    redis_begin_function(redis, "_inspect_existence");
    redis_add(redis, view->name);
    redis_add_key_ids(redis, items);
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;

    size_t kept = 0;
    for (size_t i = 0; i < items->count; i++)
        if (!reply_bool(reply_at(reply, i)))
            items->items[kept++] = items->items[i];
    items->count = kept;
    return reply_check(reply, error);
}

struct comparison {
    struct admin_session *session;
    const struct view *view;
    struct list *readings;
    struct arena *arena;
    bool of_pairs;
};

static bool read_both_sides(const struct comparison *c, struct error *error)
{
    struct admin_session *session = c->session;
    struct fill sides = {session->redis, session->db};
    bool ok =
        db_begin_snapshot(session->db, &sides.snapshot, error) &&
        (c->of_pairs ? redis_inspect_pairs(session->redis, c->view, c->readings, c->arena, error) &&
                           db_read_pairs(session->db, c->view->relation, c->readings, error)
                     : c->view->kind->read_numbers(&sides, c->view, c->readings, c->arena, error));
    db_rollback(session->db);
    return ok;
}

static bool look(const struct comparison *c, struct error *error)
{
    if (!read_both_sides(c, error))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < c->readings->count; i++) {
        void *reading = c->readings->items[i];
        if (c->of_pairs ? pair_reading_differs(reading) : number_reading_differs(reading))
            c->readings->items[kept++] = reading;
    }
    c->readings->count = kept;
    return true;
}

/* A new leader needs the row to finish a settle, so this does not wait long. */
static bool lock_and_settle(struct admin_session *session, struct error *error)
{
    struct checkpoint locked;
    if (!db_lock_checkpoint(session->writer, &locked, error))
        return false;
    int64_t deadline_ms = clock_steady_ms() + SETTLE_WAIT_MS;
    while (admin_session_poll(session, error)) {
        if (session->status.consistent &&
            entry_id_compare(session->status.settled, locked.position) == 0)
            return true;
        if (!session->status.consistent || clock_steady_ms() > deadline_ms)
            return FAIL(error, ERROR_STALE, "the cache has not settled");
        clock_sleep(1);
    }
    return false;
}

static bool look_until_done(const struct comparison *c, bool locks, struct error *error)
{
    while (c->readings->count > 0) {
        bool ok = (!locks || lock_and_settle(c->session, error)) && look(c, error);
        db_rollback(c->session->writer);
        if (ok)
            break;
        if ((error->kind != ERROR_STALE && error->kind != ERROR_CONFLICT) ||
            !admin_session_wait(c->session, error))
            return false;
    }
    return true;
}

/* Each takes a list of readings, and leaves in it those that differ. */
static bool suspects_keep_pairs(struct admin_session *session, const struct view *view,
                                struct list *readings, struct arena *arena, struct error *error)
{
    struct comparison pairs = {session, view, readings, arena, .of_pairs = true};
    list_sort_unique(readings, pair_compare);
    return look_until_done(&pairs, false, error) && look_until_done(&pairs, true, error);
}

static bool suspects_keep_numbers(struct admin_session *session, const struct view *view,
                                  struct list *readings, struct arena *arena, struct error *error)
{
    struct comparison numbers = {session, view, readings, arena};
    return look_until_done(&numbers, false, error) && look_until_done(&numbers, true, error);
}

/* For sets, with only the first look: a pending write changes a size too. */
static bool suspects_keep_sizes(struct admin_session *session, const struct view *view,
                                struct list *readings, struct arena *arena, struct error *error)
{
    return look_until_done(&(struct comparison){session, view, readings, arena}, false, error);
}

/* A chunk of one view's keys. */
struct chunk {
    struct audit *audit;
    const struct view *view;
    struct list items;
    struct list noted;    /* struct view_key: those that differ */
    struct list readings; /* struct pair_reading, waiting to be compared */
    struct arena arena;   /* for the readings */
};

static bool is_noted(const struct chunk *chunk, const struct view_key *item)
{
    for (size_t i = 0; i < chunk->noted.count; i++)
        if (chunk->noted.items[i] == item)
            return true;
    return false;
}

static bool note(struct chunk *chunk, const struct view_key *item, const char *how,
                 struct error *error)
{
    if (is_noted(chunk, item))
        return true;
    list_append(&chunk->noted, list_find(&chunk->items, item, view_key_compare));
    struct text key = {0};
    key_add(&key, item);
    bool ok = audit_note(chunk->audit, audit_scope(chunk->audit, SCOPE_KEYS, chunk->view->index),
                         key_id_of(item->id.text, item->user.text).text, error, "the key %s %s",
                         text_string(&key), how);
    text_free(&key);
    return ok;
}

static bool compare_pairs(struct chunk *chunk, struct error *error)
{
    struct list *readings = &chunk->readings;
    bool ok =
        suspects_keep_pairs(&chunk->audit->session, chunk->view, readings, &chunk->arena, error);
    for (size_t i = 0; ok && i < readings->count; i++) {
        const struct pair_reading *reading = readings->items[i];
        ok = note(chunk, reading->key,
                  !reading->pair.active ? "has a pair that MySQL lacks"
                  : reading->cached[0]  ? "has a pair with another time than its row"
                                        : "lacks a pair that MySQL has",
                  error);
    }
    *readings = (struct list){0};
    arena_free(&chunk->arena);
    return ok;
}

/* The member is NULL for a flag. */
static bool add_pair(struct chunk *chunk, const struct view_key *item, const char *member,
                     struct error *error)
{
    struct pair_reading *reading = arena_new(&chunk->arena, sizeof *reading);
    reading->pair = view_key_pair(item, member ? arena_string(&chunk->arena, member) : NULL);
    reading->key = item;
    list_append_in(&chunk->arena, &chunk->readings, reading);
    return chunk->readings.count < KEYS_PER_CHUNK || compare_pairs(chunk, error);
}

static bool add_members(struct chunk *chunk, const struct view_key *item,
                        const struct list *members, struct error *error)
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

static bool walk_cached(struct chunk *chunk, const struct view_key *item, struct error *error)
{
    struct cursor cursor = {0};
    bool ok = true;
    do {
        struct arena arena = {0};
        struct member_page page = {0};
        ok = item->view->kind->scan_members(chunk->audit->session.redis, item, &cursor, &arena,
                                            &page, error) &&
             (!page.wrong_type || note(chunk, item, "has the wrong type", error)) &&
             (!page.unreadable || note(chunk, item, "has a member that is no id", error)) &&
             add_members(chunk, item, &page.members, error) &&
             (cursor.at == 0 || step_within_set(chunk, error));
        arena_free(&arena);
    } while (ok && cursor.at != 0 && !is_noted(chunk, item));
    return ok;
}

static bool walk_stored(struct chunk *chunk, const struct view_key *item, struct error *error)
{
    struct page_cursor page_cursor = {0};
    bool ok = true;
    while (ok && !page_cursor.ended && !is_noted(chunk, item)) {
        struct arena arena = {0};
        struct list members = {0};
        ok = item->view->kind->read_members(chunk->audit->session.db, item, &page_cursor, &arena,
                                            &members, error) &&
             add_members(chunk, item, &members, error) &&
             (page_cursor.ended || step_within_set(chunk, error));
        arena_free(&arena);
    }
    page_cursor_free(&page_cursor);
    return ok;
}

static bool compare_members(struct chunk *chunk, struct arena *arena, struct error *error)
{
    for (size_t i = 0; i < chunk->items.count; i++)
        if (!walk_cached(chunk, chunk->items.items[i], error))
            return false;
    if (!chunk->view->kind->read_members)
        return compare_pairs(chunk, error);
    struct list sizes = number_readings_new(&chunk->items, arena);
    if (!compare_pairs(chunk, error) ||
        !suspects_keep_sizes(&chunk->audit->session, chunk->view, &sizes, arena, error))
        return false;
    for (size_t i = 0; i < sizes.count; i++)
        if (!walk_stored(chunk, ((const struct number_reading *)sizes.items[i])->key, error))
            return false;
    return compare_pairs(chunk, error);
}

static bool compare_numbers(struct chunk *chunk, struct arena *arena, struct error *error)
{
    struct list readings = number_readings_new(&chunk->items, arena);
    bool ok = suspects_keep_numbers(&chunk->audit->session, chunk->view, &readings, arena, error);
    for (size_t i = 0; ok && i < readings.count; i++) {
        const struct number_reading *reading = readings.items[i];
        struct text how = {0};
        text_add(&how, "is ");
        text_add_printable(&how, span_of(reading->cached ? reading->cached : "missing"),
                           VALUE_SHOWN);
        text_format(&how, ", but MySQL says %" PRId64, reading->total.count);
        ok = note(chunk, reading->key, text_string(&how), error);
        text_free(&how);
    }
    return ok;
}

static bool compare_chunk(struct audit *audit, const struct view *view, struct list items,
                          struct error *error)
{
    struct chunk chunk = {audit, view, items};
    struct arena arena = {0};
    bool ok = (view->kind->scan_members ? compare_members : compare_numbers)(&chunk, &arena, error);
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
        const char *id = ((const struct view_key *)items->items[i])->id.text;
        if ((!options->from || id_compare(id, options->from) >= 0) &&
            (!options->to || id_compare(id, options->to) <= 0))
            items->items[kept++] = items->items[i];
    }
    items->count = kept;
    list_sort_unique(items, view_key_compare);
    for (size_t start = 0; start < items->count; start += KEYS_PER_CHUNK)
        if (!compare_chunk(audit, view, list_slice(items, start, KEYS_PER_CHUNK), error))
            return false;
    return true;
}

/* Keys that are named for users lie in no range of targets. Likes received span relations. */
static bool is_chosen(const struct audit *audit, const struct view *view)
{
    const struct list *relations = &audit->session.model->relations;
    bool by_user = !view->kind->key_has_target;
    bool chosen = audit->chosen[view->relation->index];
    for (size_t i = 0; view->kind->is_derived && i < relations->count; i++)
        if (((const struct relation *)relations->items[i])->targets.author.name)
            chosen = chosen && audit->chosen[i];
    return chosen && !(by_user && (audit->options->from || audit->options->to));
}

/* For the application, a missing key says "none", so each that MySQL knows of must be there. */
static bool walk_expected(struct audit *audit, const struct view *view,
                          const struct relation *relation, struct error *error)
{
    struct page_cursor page_cursor = {.ended = !view->name || !view_needs_every_key(view) ||
                                               !is_chosen(audit, view)};
    bool ok = true;
    while (ok && !page_cursor.ended) {
        struct arena arena = {0};
        struct list items = {0};
        ok = db_read_view_keys(audit->session.db, view, relation, &page_cursor, &arena, &items,
                               error) &&
             redis_keep_missing(audit->session.redis, view, &items, error) &&
             compare_items(audit, view, &items, error);
        arena_free(&arena);
    }
    page_cursor_free(&page_cursor);
    return ok;
}

bool audit_keys(struct audit *audit, struct error *error)
{
    const struct model *model = audit->session.model;
    struct key_scan scan = {.markers = true};
    bool ok = true;
    do {
        struct key_page page;
        ok = redis_scan_keys(audit->session.redis, &scan, &page, error);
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
