#include "tools/import.h"

#include "mysql/adoption.h"
#include "mysql/dead_letters.h"
#include "mysql/read.h"
#include "redis/adoption.h"
#include "redis/keys.h"
#include "tools/first_times.h"
#include "tools/tool.h"

#include <inttypes.h>
#include <stdlib.h>

enum { PAIRS_AT_ONCE = 500, NAME_SHOWN = 120 };

/* What has become of one relation. */
struct outcome {
    bool appended, skipped;
};

struct import {
    struct tool tool;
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
    text_free(&report->still_held);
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
                        const struct item *item)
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

static struct tally *add_tally(struct import *import, struct list *tallies, const char *id)
{
    struct tally *tally = arena_new(&import->arena, sizeof *tally);
    tally->id = id;
    list_append_in(&import->arena, tallies, tally);
    return tally;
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
    list_sort_unique(&targets, tally_compare);
    if (!db_read_pairs(import->tool.db, relation, &stored, error) ||
        !db_read_targets(import->tool.db, relation, &targets, &import->arena, error))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < stored.count; i++) {
        const struct pair *pair = stored.items[i];
        const struct tally *target =
            list_find(&targets, &(struct tally){.id = pair->id}, tally_compare);
        if (!pair->holds && target->exists)
            pairs->items[kept++] = pairs->items[i];
        else if (!pair->holds)
            skip_target(import, relation, pair->id);
    }
    pairs->count = kept;
    return true;
}

/* Before each call that appends entries. */
static bool make_room(struct import *import, struct error *error)
{
    return (import->report->dry_run ? tool_go_on : tool_wait_for_room)(&import->tool, error);
}

static bool append_missing(struct import *import, const struct view *view, struct error *error)
{
    struct import_report *report = import->report;
    int64_t taken = 0;
    bool ok = false;
    do
        ok =
            make_room(import, error) && redis_import_pairs(import->tool.redis, view, &import->pairs,
                                                           report->dry_run, &taken, error);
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
    progress_show(&import->tool.progress, "%" PRId64 " keys, %" PRId64 " pairs, %" PRId64 " new",
                  report->keys, report->pairs, report->imported);
    return ok;
}

static void add_pair(struct import *import, const struct item *item, const struct member *member)
{
    const struct time_column *time = &item->view->relation->pairs.time;
    if (item->view->sorted &&
        (member->since_ms < time->min_ms || member->since_ms > time->max_ms)) {
        skip_in_key(import, SKIP_BAD_TIME, 1, item);
        return;
    }
    struct pair *pair = arena_new(&import->arena, sizeof *pair);
    *pair = item_pair(item, member->id);
    pair->since_ms = member->since_ms;
    list_append_in(&import->arena, &import->pairs, pair);
}

static bool import_set(struct import *import, const struct item *item, struct error *error)
{
    struct cursor cursor = {0};
    do {
        struct member_page page = {0};
        if (!redis_scan_members(import->tool.redis, item, &cursor, &import->arena, &page, error))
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
                                    struct tally *tally, struct error *error)
{
    struct count_findings found = {0};
    void *item = tally;
    if (!redis_import_counts(import->tool.redis, view, &(struct list){&item, .count = 1}, true,
                             &found, error))
        return false;
    if (found.higher + found.unreadable > 0)
        skip_target(import, view->relation, tally->id);
    return true;
}

static bool raise_counters(struct import *import, const struct view *view,
                           const struct list *tallies, struct error *error)
{
    const struct relation *relation = view->relation;
    struct count_findings found = {0};
    bool ok = false;
    do
        ok =
            make_room(import, error) && redis_import_counts(import->tool.redis, view, tallies,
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
    struct list tallies = {0};
    struct list existing = {0};
    for (size_t i = 0; i < items->count; i++)
        add_tally(import, &tallies, ((const struct item *)items->items[i])->subject.text);
    if (!db_read_counts(import->tool.db, view->relation, &tallies, &import->arena, error))
        return false;
    for (size_t i = 0; i < tallies.count; i++) {
        struct tally *tally = tallies.items[i];
        if (tally->exists)
            list_append_in(&import->arena, &existing, tally);
        else if (!skip_count_of_no_target(import, view, tally, error))
            return false;
    }
    return raise_counters(import, view, &existing, error);
}

/* Someone may have written sets since the view was adopted. The settle of their first members would
 * remove them as leftovers, before the rest were read. */
static bool hold_foreign_sets(struct import *import, const struct view *view,
                              const struct list *items, struct error *error)
{
    struct tool *tool = &import->tool;
    bool foreign = false;
    if (import->report->dry_run || !import->adopted[view->index])
        return true;
    if (!redis_find_foreign(tool->redis, view, items, &foreign, error))
        return false;
    import->adopted[view->index] = !foreign;
    return !foreign || (db_write_adoption(tool->db, view, ADOPTION_HELD, error) &&
                        redis_publish_adoption(tool->redis, import->adopted, error));
}

static bool import_items(struct import *import, const struct view *view, const struct list *items,
                         struct error *error)
{
    import->report->keys += (int64_t)items->count;
    if (view_is_set(view) && !hold_foreign_sets(import, view, items, error))
        return false;
    import->found_old_keys = import->found_old_keys || !import->adopted[view->index];
    if (view->kind == VIEW_COUNT)
        return import_counts(import, view, items, error) && flush_pairs(import, view, error);
    for (size_t i = 0; i < items->count; i++) {
        if (view->kind == VIEW_FLAG)
            add_pair(import, items->items[i], &(struct member){0});
        else if (!import_set(import, items->items[i], error))
            return false;
    }
    return flush_pairs(import, view, error);
}

/* Nothing ever touches these, so they keep no relation held. */
static void skip_odd_keys(struct import *import, const struct list *keys)
{
    for (size_t i = 0; i < keys->count; i++) {
        const struct odd_key *key = keys->items[i];
        if (key->kind == KEY_OTHER || key->view->kind == VIEW_RECEIVED)
            continue;
        struct text *example =
            skip(import, key->kind == KEY_SERIALIZED ? SKIP_SERIALIZED_KEY : SKIP_BAD_KEY, 1);
        if (example)
            text_add_printable(example, key->name, NAME_SHOWN);
    }
}

static bool is_in_pass(const struct import *import, const struct view *view, enum pass pass)
{
    if (view->kind != VIEW_COUNT)
        return view->kind != VIEW_RECEIVED && pass == PASS_PAIRS;
    bool exposed = !view->owned && view->relation->targets.counter.name &&
                   !relation_is_held(view->relation, import->adopted);
    return pass == (exposed ? PASS_EXPOSED_COUNTS : PASS_COUNTS);
}

static bool has_views(const struct import *import, enum pass pass)
{
    const struct list *views = &import->tool.model->views;
    for (size_t i = 0; i < views->count; i++)
        if (is_in_pass(import, views->items[i], pass))
            return true;
    return false;
}

static bool walk(struct import *import, enum pass pass, struct error *error)
{
    const struct list *views = &import->tool.model->views;
    struct key_scan scan = {0};
    bool ok = true;
    if (!has_views(import, pass))
        return true;
    do {
        struct key_page page;
        ok = redis_scan_keys(import->tool.redis, &scan, &page, error) &&
             tool_go_on(&import->tool, error);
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
    for (size_t i = 0; ours && i < import->tool.model->relations.count; i++)
        import->outcomes[i].skipped = import->outcomes[i].skipped || import->outcomes[i].appended;
    skip(import, SKIP_REFUSED, ours ? dead_letters : 0);
}

static bool record(struct import *import, const struct view *view, struct error *error)
{
    bool adopted =
        import->report->accept_skipped || !import->outcomes[view->relation->index].skipped;
    enum adoption recorded = ADOPTION_IMPORTED;
    import->adopted[view->index] = adopted;
    return (import->found_old_keys || db_read_adoption(import->tool.db, view, &recorded, error)) &&
           db_write_adoption(import->tool.db, view, adoption_after(recorded, adopted), error);
}

static bool adopt(struct import *import, struct error *error)
{
    const struct model *model = import->tool.model;
    for (size_t i = 0; i < model->views.count; i++) {
        const struct view *view = model->views.items[i];
        if (view->kind != VIEW_RECEIVED && !record(import, view, error))
            return false;
    }
    for (size_t i = 0; i < model->relations.count; i++) {
        const struct relation *relation = model->relations.items[i];
        if (relation_is_held(relation, import->adopted))
            text_join(&import->report->still_held, ", ", relation->name);
    }
    return redis_publish_adoption(import->tool.redis, import->adopted, error);
}

static bool import_all(void *context, struct error *error)
{
    struct import *import = context;
    struct tool *tool = &import->tool;
    struct dead_count before;
    struct dead_count after;
    if (!tool_wait(tool, error) ||
        !redis_read_adoption(tool->redis, &(struct witness){import->adopted}, error) ||
        !db_count_dead_letters(tool->db, &before, error))
        return false;
    if (!walk(import, PASS_EXPOSED_COUNTS, error) || !walk(import, PASS_PAIRS, error) ||
        !tool_wait(tool, error) || !first_times_restore(tool, import->adopted, error) ||
        !walk(import, PASS_COUNTS, error) || !tool_wait(tool, error) ||
        !db_count_dead_letters(tool->db, &after, error))
        return false;
    skip_refused(import, after.listed + after.unlisted - before.listed - before.unlisted);
    return adopt(import, error);
}

bool import_run(struct config *config, struct import_report *report, struct error *error)
{
    struct import import = {tool_new(config), report};
    import.adopted = memory_new(config->model.views.count * sizeof(bool));
    import.outcomes = memory_new(config->model.relations.count * sizeof(struct outcome));
    bool ok =
        tool_open(&import.tool, error) &&
        (report->dry_run ? tool_check_settings(&import.tool, error) &&
                               walk(&import, PASS_PAIRS, error) && walk(&import, PASS_COUNTS, error)
                         : tool_lead(&import.tool, import_all, &import, error));
    arena_free(&import.arena);
    free(import.adopted);
    free(import.outcomes);
    tool_free(&import.tool);
    return ok;
}
