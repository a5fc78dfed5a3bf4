/* The pass through MySQL alone. Rows and counters change in one transaction, so within one snapshot
 * any difference is a real one. */
#include "tools/audit.h"

#include "mysql/audit.h"

#include <inttypes.h>

static bool check_surplus(struct audit *audit, const struct relation *relation,
                          const struct group *group, struct error *error)
{
    struct scope *scope = audit_scope(audit, SCOPE_ROWS, relation->index);
    const struct tally *target = &group->tally;
    int64_t surplus = group->rows - (target->exists ? group->pairs : 0);
    scope->compared++;
    *(target->exists ? &audit->report->duplicates : &audit->report->orphans) += surplus;
    return surplus == 0 ||
           audit_note(audit, scope, target->id, error, "%s has %" PRId64 " %s rows for %s %s",
                      relation->pairs.name, surplus, target->exists ? "duplicate" : "orphaned",
                      relation->type->name, target->id);
}

static bool check_counter(struct audit *audit, const struct relation *relation,
                          const struct group *group, struct error *error)
{
    const struct target_table *table = &relation->targets;
    const struct tally *target = &group->tally;
    return !table->counter.name || !target->exists ||
           target->count == MIN(group->pairs, table->counter_max) ||
           audit_note(audit, audit_scope(audit, SCOPE_COUNTERS, relation->index), target->id, error,
                      "%s.%s of %s %s is %" PRId64 ", but its rows say %" PRId64, table->name,
                      table->counter.name, relation->type->name, target->id, target->count,
                      group->pairs);
}

static bool walk(struct audit *audit, const struct relation *relation, bool rowless, bool *complete,
                 struct error *error)
{
    struct scope *counters = audit_scope(audit, SCOPE_COUNTERS, relation->index);
    struct id_range range = {audit->options->from, audit->options->to};
    struct bookmark bookmark = {0};
    bool ok = true;
    while (ok && !bookmark.ended) {
        struct arena arena = {0};
        struct list groups = {0};
        struct db *db = audit->tool.db;
        ok = rowless
                 ? db_read_rowless(db, relation, range, &bookmark, &arena, &groups, error)
                 : db_read_groups(db, relation, range, &bookmark, &arena, &groups, complete, error);
        for (size_t i = 0; ok && i < groups.count; i++)
            ok = (rowless || check_surplus(audit, relation, groups.items[i], error)) &&
                 check_counter(audit, relation, groups.items[i], error);
        ok = ok &&
             audit_step(audit, counters, relation->targets.counter.name ? groups.count : 0, error);
        arena_free(&arena);
    }
    bookmark_free(&bookmark);
    return ok;
}

bool audit_rows(struct audit *audit, const struct relation *relation, struct error *error)
{
    bool has_counter = relation->targets.counter.name != NULL;
    bool complete = has_counter;
    return walk(audit, relation, false, &complete, error) &&
           (!has_counter || complete || walk(audit, relation, true, NULL, error));
}
