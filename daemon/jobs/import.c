#include "jobs/import.h"

#include "jobs/tool.h"
#include "mysql/adoption.h"
#include "mysql/dead_letters.h"
#include "mysql/read.h"
#include "redis/adoption.h"
#include "redis/keys.h"

#include <inttypes.h>
#include <stdlib.h>

enum { PAIRS_AT_ONCE = 500, NAME_SHOWN = 120 };

struct import {
    struct tool tool;
    struct import_report *report;
    bool *adopted, *unreadable; /* for each view; the second if some of its members are */
    struct list pairs;          /* of one view, waiting for their look in MySQL */
    struct arena arena;         /* for those */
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

static void skip_in_key(struct import *import, enum skip reason, int64_t count,
                        const struct item *item)
{
    struct text *example = skip(import, reason, count);
    if (example)
        key_add(example, item);
}

static void skip_target(struct import *import, const struct relation *relation, const char *id)
{
    struct text *example = skip(import, SKIP_NO_TARGET, 1);
    if (example)
        text_format(example, "%s %s", relation->type->name, id);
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
    bool ok = false;
    do
        ok = make_room(import, error) &&
             redis_import_pairs(import->tool.redis, view, &import->pairs, report->dry_run,
                                &report->imported, error);
    while (!ok && error->kind == ERROR_STALE);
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
        if (page.serialized)
            import->unreadable[item->view->index] = true;
        for (size_t i = 0; i < page.members.count; i++)
            add_pair(import, item, page.members.items[i]);
        if (import->pairs.count >= PAIRS_AT_ONCE && !flush_pairs(import, item->view, error))
            return false;
    } while (cursor.at != 0);
    return true;
}

static bool import_counts(struct import *import, const struct view *view, const struct list *items,
                          struct error *error)
{
    const struct relation *relation = view->relation;
    struct import_report *report = import->report;
    struct list tallies = {0};
    struct list existing = {0};
    for (size_t i = 0; i < items->count; i++)
        add_tally(import, &tallies, ((const struct item *)items->items[i])->subject.text);
    if (!db_read_counts(import->tool.db, relation, &tallies, &import->arena, error))
        return false;
    for (size_t i = 0; i < tallies.count; i++) {
        struct tally *tally = tallies.items[i];
        if (tally->exists)
            list_append_in(&import->arena, &existing, tally);
        else
            skip_target(import, relation, tally->id);
    }
    int64_t *higher = relation->targets.counter.name ? &report->counters_raised
                                                     : &report->skipped[SKIP_NO_COUNTER];
    bool ok = false;
    do
        ok = make_room(import, error) &&
             redis_import_counts(import->tool.redis, view, &existing, report->dry_run, higher,
                                 &report->skipped[SKIP_BAD_COUNT], error);
    while (!ok && error->kind == ERROR_STALE);
    return ok;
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
    return !foreign || (db_write_adoption(tool->db, view, false, error) &&
                        redis_publish_adoption(tool->redis, import->adopted, error));
}

static bool import_items(struct import *import, const struct view *view, const struct list *items,
                         struct error *error)
{
    import->report->keys += (int64_t)items->count;
    if (view->kind == VIEW_COUNT)
        return import_counts(import, view, items, error) && flush_pairs(import, view, error);
    if (view_is_set(view) && !hold_foreign_sets(import, view, items, error))
        return false;
    for (size_t i = 0; i < items->count; i++) {
        if (view->kind == VIEW_FLAG)
            add_pair(import, items->items[i], &(struct member){0});
        else if (!import_set(import, items->items[i], error))
            return false;
    }
    return flush_pairs(import, view, error);
}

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

/* One walk through the database, for the counts or for all else. Likes received follow from both.
 */
static bool import_keys(struct import *import, bool counts, struct error *error)
{
    const struct list *views = &import->tool.model->views;
    struct key_scan scan = {0};
    bool ok = true;
    do {
        struct key_page page;
        ok = redis_scan_keys(import->tool.redis, &scan, &page, error) &&
             tool_go_on(&import->tool, error);
        for (size_t i = 0; ok && i < views->count; i++) {
            const struct view *view = views->items[i];
            if (view->kind != VIEW_RECEIVED && (view->kind == VIEW_COUNT) == counts &&
                page.items[i].count > 0)
                ok = import_items(import, view, &page.items[i], error);
        }
        if (!counts)
            skip_odd_keys(import, &page.odd);
        key_page_close(&page);
    } while (ok && scan.cursor.at != 0);
    return ok;
}

static bool adopt(struct import *import, struct error *error)
{
    const struct model *model = import->tool.model;
    for (size_t i = 0; i < model->views.count; i++) {
        const struct view *view = model->views.items[i];
        import->adopted[i] = !import->unreadable[i];
        if (view->kind != VIEW_RECEIVED &&
            !db_write_adoption(import->tool.db, view, import->adopted[i], error))
            return false;
    }
    for (size_t i = 0; i < model->relations.count; i++) {
        const struct relation *relation = model->relations.items[i];
        if (relation_is_held(relation, import->adopted))
            text_join(&import->report->still_held, ", ", relation->name);
    }
    return redis_publish_adoption(import->tool.redis, import->adopted, error);
}

/* Counts are compared with MySQL once it has the rows. */
static bool import_all(void *context, struct error *error)
{
    struct import *import = context;
    struct tool *tool = &import->tool;
    struct dead_count before;
    struct dead_count after;
    bool rehold = false;
    if (!tool_wait(tool, error) ||
        !redis_read_adoption(tool->redis, import->adopted, &rehold, error) ||
        !db_count_dead_letters(tool->db, &before, error) || !import_keys(import, false, error) ||
        !tool_wait(tool, error) || !import_keys(import, true, error) || !tool_wait(tool, error) ||
        !db_count_dead_letters(tool->db, &after, error))
        return false;
    skip(import, SKIP_REFUSED, after.listed + after.unlisted - before.listed - before.unlisted);
    return adopt(import, error);
}

bool import_run(struct config *config, struct import_report *report, struct error *error)
{
    struct import import = {tool_new(config), report};
    import.adopted = memory_new(config->model.views.count * sizeof(bool));
    import.unreadable = memory_new(config->model.views.count * sizeof(bool));
    bool ok = tool_open(&import.tool, error) &&
              (report->dry_run
                   ? tool_check_settings(&import.tool, error) &&
                         import_keys(&import, false, error) && import_keys(&import, true, error)
                   : tool_lead(&import.tool, import_all, &import, error));
    arena_free(&import.arena);
    free(import.adopted);
    free(import.unreadable);
    tool_free(&import.tool);
    return ok;
}
