#include "adopt/import.h"

#include "flush/dead_letters.h"
#include "leader/adoption.h"
#include "service/admin_session.h"
#include "stream/stream.h"
#include "views/keys.h"

#include <inttypes.h>
#include <stdlib.h>

enum { PAIRS_AT_ONCE = 500, NAME_SHOWN = 120 };

struct count_findings {
    int64_t higher, unreadable;
};

static void add_pair_arguments(struct redis *redis, const struct view *view,
                               const struct list *pairs)
{
    for (size_t i = 0; i < pairs->count; i++) {
        const struct pair *pair = pairs->items[i];
        redis_add(redis, pair->id);
        redis_add(redis, pair->user);
        if (view->sorted)
            redis_add_number(redis, pair->since_ms);
        else
            redis_add(redis, "");
    }
}

static void begin_import(struct redis *redis, const char *name, const char *mode,
                         const struct view *view)
{
    redis_begin_function(redis, name);
    redis_add(redis, mode);
    redis_add(redis, view->name);
}

/* Appends an event for each pair that is still in the view, and adds their number to `taken`.
 * Fails with ERROR_STALE, having done nothing, while the backlog is too long to look through. */
static bool redis_import_pairs(struct redis *redis, const struct view *view,
                               const struct list *pairs, bool dry, int64_t *taken,
                               struct error *error)
{
    begin_import(redis, "_import_pairs", dry ? "dry" : "store", view);
    add_pair_arguments(redis, view, pairs);
    int64_t count = 0;
    bool ok = redis_call_for_number(redis, &count, error);
    *taken += count;
    return ok;
}

/* Appends an undo and an add for each pair whose score is older than its row. It too can fail with
 * ERROR_STALE. */
static bool redis_retime_pairs(struct redis *redis, const struct view *view,
                               const struct list *pairs, struct error *error)
{
    begin_import(redis, "_import_pairs", "retime", view);
    redis_add_number(redis, view->relation->pairs.time.min_ms);
    add_pair_arguments(redis, view, pairs);
    return redis_call(redis, error);
}

/* Orders a recount up to the cached count, for each tally that is below it. It too can fail with
 * ERROR_STALE, unless it is dry. */
static bool redis_import_counts(struct redis *redis, const struct view *view,
                                const struct list *totals, bool dry, struct count_findings *found,
                                struct error *error)
{
    begin_import(redis, "_import_counts", dry ? "dry" : "store", view);
    redis_add_totals(redis, totals);
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;

    found->higher = reply_number(reply_at(reply, 0));
    found->unreadable = reply_number(reply_at(reply, 1));
    return reply_check(reply, error);
}

struct restoration {
    struct admin_session *session;
    struct list views; /* the zsets of held relations that store a time */
};

/* Lists the pairs whose row has the time of an add that followed no undo. */
static bool find_repeats(struct db *db, const struct relation_batch *part, struct arena *arena,
                         struct list *repeats, struct error *error)
{
    struct list adds = {0};
    for (size_t i = 0; i < part->changes.count; i++) {
        struct change *change = part->changes.items[i];
        if (change->add && !change->add->imported && !change->clears)
            list_append_in(arena, &adds, change);
    }
    if (!db_read_pairs(db, part->relation, &adds, error))
        return false;
    for (size_t i = 0; i < adds.count; i++) {
        struct change *change = adds.items[i];
        if (change->pair.active && change->pair.since_ms == change->add->at_ms)
            list_append_in(arena, repeats, change);
    }
    return true;
}

static bool retime(struct admin_session *session, const struct view *view, const struct list *pairs,
                   struct error *error)
{
    bool ok = false;
    do
        ok = admin_session_wait_for_room(session, error) &&
             redis_retime_pairs(session->redis, view, pairs, error);
    while (!ok && error->kind == ERROR_STALE);
    return ok;
}

static bool retime_batch(void *context, struct batch *batch, struct error *error)
{
    const struct restoration *restoration = context;
    batch_merge(batch);
    for (size_t i = 0; i < restoration->views.count; i++) {
        const struct view *view = restoration->views.items[i];
        struct list repeats = {0};
        if (!find_repeats(restoration->session->db, &batch->relations[view->relation->index],
                          &batch->arena, &repeats, error) ||
            (repeats.count > 0 && !retime(restoration->session, view, &repeats, error)))
            return false;
    }
    return true;
}

/* For the relations that are held. `adopted` has an element for each view. */
static bool first_times_restore(struct admin_session *session, const bool *adopted,
                                struct error *error)
{
    struct restoration restoration = {session};
    for (size_t i = 0; i < session->model->views.count; i++) {
        struct view *view = session->model->views.items[i];
        if (view->sorted && view->relation->pairs.time.name &&
            relation_awaits_import(view->relation, adopted))
            list_append(&restoration.views, view);
    }
    struct entry_id position = {0};
    bool ok = restoration.views.count == 0 ||
              retained_read(session->redis, &position, retime_batch, &restoration, error);
    list_release(&restoration.views);
    return ok;
}

/* What has become of one relation. */
struct outcome {
    bool appended, skipped;
};

struct import {
    struct admin_session session;
    struct import_report *report;
    bool *adopted;            /* for each view */
    struct outcome *outcomes; /* for each relation */
    bool found_old_keys;      /* So this is the Redis database that the application used. */
    struct list pairs;        /* of one view, waiting for their look in MySQL */
    struct arena arena;       /* for those */
};

/* Each is a walk through the database. Likes received follow from the rest. */
enum pass {
    PASS_EXPOSED_COUNTS, /* that are not held: the settle of an imported pair would replace them */
    PASS_PAIRS,
    PASS_COUNTS, /* the others, once MySQL has the rows */
};

void import_report_free(struct import_report *report)
{
    for (size_t i = 0; i < SKIPS; i++)
        text_free(&report->examples[i]);
    text_free(&report->awaiting_import);
}

/* Returns where an example goes, or NULL if there is one. */
static struct text *skip(struct import *import, enum skip reason, int64_t count)
{
    struct text *example = &import->report->examples[reason];
    import->report->skipped[reason] += count;
    return count > 0 && example->length == 0 ? example : NULL;
}

/* The same, for what a repair of the relation's keys would remove. */
static struct text *skip_in(struct import *import, const struct relation *relation,
                            enum skip reason, int64_t count)
{
    if (count > 0)
        import->outcomes[relation->index].skipped = true;
    return skip(import, reason, count);
}

static void skip_in_key(struct import *import, enum skip reason, int64_t count,
                        const struct view_key *item)
{
    struct text *example = skip_in(import, item->view->relation, reason, count);
    if (example)
        key_add(example, item);
}

static void skip_target(struct import *import, const struct relation *relation, const char *id)
{
    struct text *example = skip_in(import, relation, SKIP_NO_TARGET, 1);
    if (example)
        text_format(example, "%s %s, which table %s lacks", relation->type->name, id,
                    relation->targets.name);
}

static struct total *add_tally(struct import *import, struct list *totals, const char *id)
{
    struct total *total = arena_new(&import->arena, sizeof *total);
    total->id = id;
    list_append_in(&import->arena, totals, total);
    return total;
}

/* Leaves in the list the pairs that MySQL lacks and can take. */
static bool keep_missing(struct import *import, const struct relation *relation,
                         struct error *error)
{
    struct list *pairs = &import->pairs;
    struct list stored = {0};
    struct list targets = {0};
    list_sort_unique(pairs, pair_compare);
    for (size_t i = 0; i < pairs->count; i++) {
        struct pair *copy = arena_new(&import->arena, sizeof *copy);
        *copy = *(const struct pair *)pairs->items[i];
        list_append_in(&import->arena, &stored, copy);
        add_tally(import, &targets, copy->id);
    }
    list_sort_unique(&targets, total_compare);
    if (!db_read_pairs(import->session.db, relation, &stored, error) ||
        !db_read_targets(import->session.db, relation, &targets, &import->arena, error))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < stored.count; i++) {
        const struct pair *pair = stored.items[i];
        const struct total *target =
            list_find(&targets, &(struct total){.id = pair->id}, total_compare);
        if (!pair->active && target->exists)
            pairs->items[kept++] = pairs->items[i];
        else if (!pair->active)
            skip_target(import, relation, pair->id);
    }
    pairs->count = kept;
    return true;
}

/* Before each call that appends entries. */
static bool make_room(struct import *import, struct error *error)
{
    return (import->report->dry_run ? admin_session_poll
                                    : admin_session_wait_for_room)(&import->session, error);
}

static bool append_missing(struct import *import, const struct view *view, struct error *error)
{
    struct import_report *report = import->report;
    int64_t taken = 0;
    bool ok = false;
    do
        ok = make_room(import, error) &&
             redis_import_pairs(import->session.redis, view, &import->pairs, report->dry_run,
                                &taken, error);
    while (!ok && error->kind == ERROR_STALE);
    report->imported += taken;
    if (taken > 0)
        import->outcomes[view->relation->index].appended = true;
    return ok;
}

static bool flush_pairs(struct import *import, const struct view *view, struct error *error)
{
    struct import_report *report = import->report;
    report->pairs += (int64_t)import->pairs.count;
    bool ok = import->pairs.count == 0 ||
              (keep_missing(import, view->relation, error) && append_missing(import, view, error));
    import->pairs = (struct list){0};
    arena_free(&import->arena);
    progress_show(&import->session.progress, "%" PRId64 " keys, %" PRId64 " pairs, %" PRId64 " new",
                  report->keys, report->pairs, report->imported);
    return ok;
}

static void add_pair(struct import *import, const struct view_key *item,
                     const struct member *member)
{
    const struct time_column *time = &item->view->relation->pairs.time;
    if (item->view->sorted &&
        (member->since_ms < time->min_ms || member->since_ms > time->max_ms)) {
        skip_in_key(import, SKIP_BAD_TIME, 1, item);
        return;
    }
    struct pair *pair = arena_new(&import->arena, sizeof *pair);
    *pair = view_key_pair(item, member->id);
    pair->since_ms = member->since_ms;
    list_append_in(&import->arena, &import->pairs, pair);
}

static bool import_members(struct import *import, const struct view_key *item, struct error *error)
{
    struct cursor cursor = {0};
    do {
        struct member_page page = {0};
        if (!item->view->kind->scan_members(import->session.redis, item, &cursor, &import->arena,
                                            &page, error))
            return false;
        skip_in_key(import, SKIP_WRONG_TYPE, page.wrong_type, item);
        skip_in_key(import, page.serialized ? SKIP_SERIALIZED_MEMBER : SKIP_BAD_MEMBER,
                    (int64_t)page.unreadable, item);
        for (size_t i = 0; i < page.members.count; i++)
            add_pair(import, item, page.members.items[i]);
        if (import->pairs.count >= PAIRS_AT_ONCE && !flush_pairs(import, item->view, error))
            return false;
    } while (cursor.at != 0);
    return true;
}

/* A count of 0 holds nothing, and likesync itself caches one for a target that does not exist. */
static bool skip_count_of_no_target(struct import *import, const struct view *view,
                                    struct total *total, struct error *error)
{
    struct count_findings found = {0};
    void *item = total;
    if (!redis_import_counts(import->session.redis, view, &(struct list){&item, .count = 1}, true,
                             &found, error))
        return false;
    if (found.higher + found.unreadable > 0)
        skip_target(import, view->relation, total->id);
    return true;
}

static bool raise_counters(struct import *import, const struct view *view,
                           const struct list *totals, struct error *error)
{
    const struct relation *relation = view->relation;
    struct count_findings found = {0};
    bool ok = false;
    do
        ok =
            make_room(import, error) && redis_import_counts(import->session.redis, view, totals,
                                                            import->report->dry_run, &found, error);
    while (!ok && error->kind == ERROR_STALE);
    skip_in(import, relation, SKIP_BAD_COUNT, found.unreadable);
    if (relation->targets.counter.name)
        import->report->counters_raised += found.higher;
    else
        skip_in(import, relation, SKIP_NO_COUNTER, found.higher);
    return ok;
}

static bool import_counts(struct import *import, const struct view *view, const struct list *items,
                          struct error *error)
{
    struct list totals = {0};
    struct list existing = {0};
    for (size_t i = 0; i < items->count; i++)
        add_tally(import, &totals, ((const struct view_key *)items->items[i])->id.text);
    if (!db_read_counts(import->session.db, view->relation, &totals, &import->arena, error))
        return false;
    for (size_t i = 0; i < totals.count; i++) {
        struct total *total = totals.items[i];
        if (total->exists)
            list_append_in(&import->arena, &existing, total);
        else if (!skip_count_of_no_target(import, view, total, error))
            return false;
    }
    return raise_counters(import, view, &existing, error);
}

/* Someone may have written sets since the view was adopted. The settle of their first members would
 * remove them as leftovers, before the rest were read. */
static bool hold_foreign_sets(struct import *import, const struct view *view,
                              const struct list *items, struct error *error)
{
    struct admin_session *session = &import->session;
    bool preexisting = false;
    if (import->report->dry_run || !import->adopted[view->index])
        return true;
    if (!redis_find_preexisting(session->redis, view, items, &preexisting, error))
        return false;
    import->adopted[view->index] = !preexisting;
    return !preexisting || (db_write_adoption(session->db, view, ADOPTION_AWAITING_IMPORT, error) &&
                            redis_publish_adoption(session->redis, import->adopted, error));
}

static bool import_items(struct import *import, const struct view *view, const struct list *items,
                         struct error *error)
{
    import->report->keys += (int64_t)items->count;
    if (view->kind->read_members && !hold_foreign_sets(import, view, items, error))
        return false;
    import->found_old_keys = import->found_old_keys || !import->adopted[view->index];
    if (!view->kind->scan_members)
        return import_counts(import, view, items, error) && flush_pairs(import, view, error);
    for (size_t i = 0; i < items->count; i++)
        if (!import_members(import, items->items[i], error))
            return false;
    return flush_pairs(import, view, error);
}

/* Nothing ever touches these, so they keep no relation held. */
static void skip_odd_keys(struct import *import, const struct list *keys)
{
    for (size_t i = 0; i < keys->count; i++) {
        const struct odd_key *key = keys->items[i];
        if (key->kind == KEY_OTHER || key->view->kind->is_derived)
            continue;
        struct text *example =
            skip(import, key->kind == KEY_SERIALIZED ? SKIP_SERIALIZED_KEY : SKIP_BAD_KEY, 1);
        if (example)
            text_add_printable(example, key->name, NAME_SHOWN);
    }
}

static bool is_in_pass(const struct import *import, const struct view *view, enum pass pass)
{
    if (view->kind->is_derived)
        return false;
    if (view->kind->scan_members)
        return pass == PASS_PAIRS;
    bool exposed = !view->app_managed && view->relation->targets.counter.name &&
                   !relation_awaits_import(view->relation, import->adopted);
    return pass == (exposed ? PASS_EXPOSED_COUNTS : PASS_COUNTS);
}

static bool has_views(const struct import *import, enum pass pass)
{
    const struct list *views = &import->session.model->views;
    for (size_t i = 0; i < views->count; i++)
        if (is_in_pass(import, views->items[i], pass))
            return true;
    return false;
}

static bool walk(struct import *import, enum pass pass, struct error *error)
{
    const struct list *views = &import->session.model->views;
    struct key_scan scan = {0};
    bool ok = true;
    if (!has_views(import, pass))
        return true;
    do {
        struct key_page page;
        ok = redis_scan_keys(import->session.redis, &scan, &page, error) &&
             admin_session_poll(&import->session, error);
        for (size_t i = 0; ok && i < views->count; i++) {
            const struct view *view = views->items[i];
            if (is_in_pass(import, view, pass) && page.items[i].count > 0)
                ok = import_items(import, view, &page.items[i], error);
        }
        if (pass == PASS_PAIRS)
            skip_odd_keys(import, &page.odd);
        key_page_close(&page);
    } while (ok && scan.cursor.at != 0);
    return ok;
}

/* A dead letter does not say who appended its event, so any of ours may be among them. If none is,
 * the next import appends nothing. */
static void skip_refused(struct import *import, int64_t dead_letters)
{
    bool ours = dead_letters > 0 && import->report->imported > 0;
    for (size_t i = 0; ours && i < import->session.model->relations.count; i++)
        import->outcomes[i].skipped = import->outcomes[i].skipped || import->outcomes[i].appended;
    skip(import, SKIP_REFUSED, ours ? dead_letters : 0);
}

static bool record(struct import *import, const struct view *view, struct error *error)
{
    bool adopted =
        import->report->accept_skipped || !import->outcomes[view->relation->index].skipped;
    enum adoption recorded = ADOPTION_IMPORTED;
    import->adopted[view->index] = adopted;
    return (import->found_old_keys ||
            db_read_adoption(import->session.db, view, &recorded, error)) &&
           db_write_adoption(import->session.db, view, adoption_after(recorded, adopted), error);
}

static bool adopt(struct import *import, struct error *error)
{
    const struct model *model = import->session.model;
    for (size_t i = 0; i < model->views.count; i++) {
        const struct view *view = model->views.items[i];
        if (!view->kind->is_derived && !record(import, view, error))
            return false;
    }
    for (size_t i = 0; i < model->relations.count; i++) {
        const struct relation *relation = model->relations.items[i];
        if (relation_awaits_import(relation, import->adopted))
            text_join(&import->report->awaiting_import, ", ", relation->name);
    }
    return redis_publish_adoption(import->session.redis, import->adopted, error);
}

static bool import_all(void *context, struct error *error)
{
    struct import *import = context;
    struct admin_session *session = &import->session;
    struct dead_count before;
    struct dead_count after;
    if (!admin_session_wait(session, error) ||
        !redis_read_adoption(session->redis, &(struct adoption_state){import->adopted}, error) ||
        !db_count_dead_letters(session->db, &before, error))
        return false;
    if (!walk(import, PASS_EXPOSED_COUNTS, error) || !walk(import, PASS_PAIRS, error) ||
        !admin_session_wait(session, error) ||
        !first_times_restore(session, import->adopted, error) ||
        !walk(import, PASS_COUNTS, error) || !admin_session_wait(session, error) ||
        !db_count_dead_letters(session->db, &after, error))
        return false;
    skip_refused(import, after.listed + after.unlisted - before.listed - before.unlisted);
    return adopt(import, error);
}

bool import_run(struct config *config, struct import_report *report, struct error *error)
{
    struct import import = {admin_session_new(config), report};
    import.adopted = memory_new(config->model.views.count * sizeof(bool));
    import.outcomes = memory_new(config->model.relations.count * sizeof(struct outcome));
    bool ok =
        admin_session_open(&import.session, error) &&
        (report->dry_run ? admin_session_check_settings(&import.session, error) &&
                               walk(&import, PASS_PAIRS, error) && walk(&import, PASS_COUNTS, error)
                         : admin_session_run(&import.session, import_all, &import, error));
    arena_free(&import.arena);
    free(import.adopted);
    free(import.outcomes);
    admin_session_free(&import.session);
    return ok;
}
