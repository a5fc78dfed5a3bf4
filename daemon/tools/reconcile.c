#include "tools/reconcile.h"

#include "base/log.h"
#include "mysql/audit.h"
#include "redis/adoption.h"
#include "redis/stream.h"
#include "tools/audit.h"

#include <inttypes.h>
#include <string.h>

/* So many differences are always fixed, whatever their share. */
enum { FIX_FLOOR = 20 };
enum { MENDS_AT_ONCE = 250 };

static bool check_bound(const struct relation *relation, const char *flag, const char *id,
                        struct error *error)
{
    struct error problem;
    return !id || id_check(&relation->id_rule, span_of(id), &problem) ||
           FAIL(error, ERROR_INPUT, "%s %s", flag, problem.text);
}

static bool choose_relations(struct audit *audit, struct error *error)
{
    const struct model *model = audit->tool.model;
    const struct reconcile_options *options = audit->options;
    const struct type *type = options->type ? model_find_type(model, span_of(options->type)) : NULL;
    bool any = false;
    for (size_t i = 0; i < model->relations.count; i++) {
        const struct relation *relation = model->relations.items[i];
        audit->chosen[i] = !options->type || relation->type == type;
        any = any || audit->chosen[i];
        if (audit->chosen[i] && (!check_bound(relation, "--from", options->from, error) ||
                                 !check_bound(relation, "--to", options->to, error)))
            return false;
    }
    return any || FAIL(error, ERROR_INPUT, "--type must be the type of a relation in the config");
}

/* Until its import, a relation's keys and counters may know more than its rows. */
static bool leave_out_unimported(struct audit *audit, struct error *error)
{
    const struct list *relations = &audit->tool.model->relations;
    for (size_t i = 0; i < relations->count; i++) {
        const struct relation *relation = relations->items[i];
        bool held = false;
        if (audit->chosen[i] && !redis_is_held(audit->tool.redis, relation, &held, error))
            return false;
        if (held)
            log_warning("%s is left out, as it has keys that MySQL may lack: run `likesync import`",
                        relation->name);
        audit->chosen[i] = audit->chosen[i] && !held;
    }
    return true;
}

static bool count_differences(struct audit *audit, struct error *error)
{
    struct span record;
    bool ok = sorter_rewind(audit->found, error);
    while (ok && (ok = sorter_next(audit->found, &record, error)) && record.bytes) {
        struct scope *scope = audit_record_scope(audit, record);
        scope->differing++;
        audit->report->differences += scope->kind != SCOPE_ROWS;
    }
    audit->report->complete = ok;
    return ok;
}

static bool is_to_be_mended(const struct audit *audit, const struct scope *scope)
{
    return scope->kind == SCOPE_ROWS ? audit->options->prune : audit->options->fix;
}

/* An emptied table must not zero every count. */
static bool check_shares(const struct audit *audit, struct error *error)
{
    static const char *const things[] = {"targets with rows", "counters", "keys"};
    int64_t limit = audit->tool.config->fix_limit_percent;
    for (size_t i = 0; !audit->options->force && i < audit->scope_count; i++) {
        const struct scope *scope = &audit->scopes[i];
        if (is_to_be_mended(audit, scope) && scope->differing > FIX_FLOOR &&
            scope->differing * 100 > scope->compared * limit)
            return FAIL(error, ERROR_NO,
                        "nothing was changed: %" PRId64 " of the %" PRId64 " %s of %s would be, "
                        "which is over %d%%. If rows were lost, `likesync replay` a dump first. If "
                        "the rows are right, add --force",
                        scope->differing, scope->compared, things[scope->kind],
                        scope->view ? scope->view->name : scope->relation->name, (int)limit);
    }
    return true;
}

/* Takes ids, or for keys items. */
static bool mend(struct audit *audit, const struct scope *scope, const struct list *things,
                 struct error *error)
{
    struct tool *tool = &audit->tool;
    const struct relation *relation = scope->relation;
    struct entry_id unused;
    if (scope->kind == SCOPE_KEYS)
        return tool_request(tool, scope->view, things, error);
    return tool_wait_for_room(tool, error) &&
           redis_append_orders(tool->redis, scope->kind == SCOPE_ROWS ? ORDER_PRUNE : ORDER_RECOUNT,
                               relation->type, relation->verb, things, &unused, error);
}

static void *read_thing(const struct audit *audit, struct span record, struct arena *arena)
{
    const struct scope *scope = audit_record_scope(audit, record);
    struct span text = audit_record_subject(record);
    char *subject = arena_copy(arena, text.bytes, text.length);
    if (!scope->view)
        return subject;
    struct item *item = arena_new(arena, sizeof *item);
    IGNORE_FAILURE(item_parse_subject(scope->view, subject, item));
    return item;
}

/* Mends a chunk that begins with `*record`, and moves that on to the next. */
static bool mend_chunk(struct audit *audit, struct span *record, struct error *error)
{
    struct scope *scope = audit_record_scope(audit, *record);
    struct arena arena = {0};
    struct list things = {0};
    bool ok = true;
    while (ok && record->bytes && audit_record_scope(audit, *record) == scope &&
           things.count < MENDS_AT_ONCE) {
        list_append_in(&arena, &things, read_thing(audit, *record, &arena));
        ok = sorter_next(audit->found, record, error);
    }
    if (ok && is_to_be_mended(audit, scope))
        ok = mend(audit, scope, &things, error) && audit_step(audit, scope, 0, error);
    arena_free(&arena);
    /* A key is read again from the counter, so that comes first. */
    bool last_order = scope->kind != SCOPE_KEYS &&
                      (!record->bytes || audit_record_scope(audit, *record)->kind == SCOPE_KEYS);
    return ok && (!last_order || tool_wait(&audit->tool, error));
}

static bool mend_all(struct audit *audit, struct error *error)
{
    struct span record;
    if (!check_shares(audit, error) || !sorter_rewind(audit->found, error) ||
        !sorter_next(audit->found, &record, error))
        return false;
    while (record.bytes)
        if (!mend_chunk(audit, &record, error))
            return false;
    return tool_wait_for_fills(&audit->tool, error);
}

static bool was_mended(const struct audit *audit, const struct scope *scope)
{
    return scope->differing > 0 && is_to_be_mended(audit, scope);
}

/* Repeats each pass that has led to a mend. */
static bool look_again(struct audit *audit, struct error *error)
{
    const struct model *model = audit->tool.model;
    for (size_t i = 0; i < model->relations.count; i++)
        if ((was_mended(audit, audit_scope(audit, SCOPE_ROWS, i)) ||
             was_mended(audit, audit_scope(audit, SCOPE_COUNTERS, i))) &&
            !audit_rows(audit, model->relations.items[i], error))
            return false;
    for (size_t i = 0; i < model->views.count; i++)
        if (was_mended(audit, audit_scope(audit, SCOPE_KEYS, i)))
            return audit_keys(audit, error);
    return true;
}

/* MySQL can refuse a mend, and a trigger or the application can undo one. */
static bool count_mended(struct audit *audit, struct error *error)
{
    struct reconcile_report *report = audit->report;
    struct reconcile_report left = {0};
    sorter_free(audit->found);
    audit->found = sorter_new();
    audit->report = &left;
    bool ok = look_again(audit, error) && count_differences(audit, error);
    audit->report = report;
    text_free(&left.examples);
    if (ok && audit->options->fix)
        report->fixed = MAX(report->differences - left.differences, 0);
    if (ok && audit->options->prune)
        report->pruned =
            MAX(report->orphans + report->duplicates - left.orphans - left.duplicates, 0);
    return ok;
}

static bool note_outcome(struct audit *audit, struct error *error)
{
    const struct reconcile_report *report = audit->report;
    return redis_note_reconcile(audit->tool.redis, report->differences - report->fixed, error);
}

static bool reconcile(void *context, struct error *error)
{
    struct audit *audit = context;
    const struct list *relations = &audit->tool.model->relations;
    if (!tool_wait_until_sound(&audit->tool, error) || !leave_out_unimported(audit, error))
        return false;
    for (size_t i = 0; i < relations->count; i++)
        if (audit->chosen[i] && !audit_rows(audit, relations->items[i], error))
            return false;
    bool mends = audit->options->fix || audit->options->prune;
    if (!audit_keys(audit, error) || !count_differences(audit, error))
        return false;
    /* First, so that a fix which is refused shows too. */
    return note_outcome(audit, error) &&
           (!mends ||
            (mend_all(audit, error) && count_mended(audit, error) && note_outcome(audit, error)));
}

static void make_scopes(struct audit *audit, struct arena *arena)
{
    const struct model *model = audit->tool.model;
    audit->scope_count = SCOPE_KEYS * model->relations.count + model->views.count;
    audit->scopes = arena_new(arena, audit->scope_count * sizeof *audit->scopes);
    for (enum scope_kind kind = 0; kind < SCOPE_KEYS; kind++)
        for (size_t i = 0; i < model->relations.count; i++)
            *audit_scope(audit, kind, i) = (struct scope){kind, model->relations.items[i]};
    for (size_t i = 0; i < model->views.count; i++)
        *audit_scope(audit, SCOPE_KEYS, i) =
            (struct scope){SCOPE_KEYS, .view = model->views.items[i]};
}

bool reconcile_run(struct config *config, const struct reconcile_options *options,
                   struct reconcile_report *report, struct error *error)
{
    struct arena arena = {0};
    struct audit audit = {tool_new(config), options, report, .found = sorter_new()};
    audit.chosen = arena_new(&arena, config->model.relations.count * sizeof(bool));
    make_scopes(&audit, &arena);
    bool alone = false;
    bool ok = db_try_reconcile_lock(audit.tool.db, &alone, error) &&
              (alone || FAIL(error, ERROR_NO, "another reconcile is already running")) &&
              tool_open(&audit.tool, error) && choose_relations(&audit, error) &&
              tool_lead(&audit.tool, reconcile, &audit, error);
    sorter_free(audit.found);
    tool_free(&audit.tool);
    arena_free(&arena);
    return ok;
}
