#include "tools/replay.h"

#include "base/clock.h"
#include "base/fault.h"
#include "model/withdrawals.h"
#include "mysql/checkpoint.h"
#include "mysql/dead_letters.h"
#include "mysql/missing.h"
#include "redis/halt.h"
#include "redis/leader.h"
#include "redis/upkeep.h"
#include "tools/replay_dump.h"
#include "tools/spool.h"

#include <inttypes.h>
#include <string.h>

enum { CHUNK_ROWS = 20000, CHUNK_TRIES = 6 };

struct replay {
    struct tool tool;
    const struct replay_options *options;
    struct replay_report *report;
    struct sorter *spool;
    struct checkpoint dumped, began; /* the dump's, and the live one at the start */
    struct entry_id read_to;
    struct entry_id undone_before, undoes_to; /* forgets: by earlier recoveries, and by this one */
    struct sieve sieve;
    struct withdrawals withdrawals; /* all forgets, and the undos that are not in the spool */
};

void replay_report_free(struct replay_report *report)
{
    text_free(&report->gap);
    text_free(&report->forgets.names);
}

static bool is_from_dump(const struct event *event)
{
    return entry_id_is_start(event->entry);
}

/* Adds that are not stored yet are the leader's job. */
static bool spool_batch(void *context, struct batch *batch, struct error *error)
{
    struct replay *replay = context;
    retained_list_forgets(batch, replay->undone_before,
                          replay->options->undo_forget ? replay->sieve.undone_to : ENTRY_ID_END,
                          &replay->report->forgets);
    sieve_apply(&replay->sieve, batch);
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        for (size_t j = 0; j < batch->parts[i].events.count; j++) {
            const struct event *event = batch->parts[i].events.items[j];
            if ((!event->adds || entry_id_compare(event->entry, replay->began.position) <= 0) &&
                !spool_add(replay->spool, event, error))
                return false;
        }
    }
    withdrawals_add_forgets(&replay->withdrawals, batch);
    return true;
}

static bool note_withdrawals(void *withdrawals, struct batch *batch, struct error *error)
{
    (void)error;
    withdrawals_add_undos(withdrawals, batch);
    withdrawals_add_forgets(withdrawals, batch);
    return true;
}

static bool catch_up(struct replay *replay, struct error *error)
{
    return retained_read(replay->tool.redis, &replay->read_to, note_withdrawals,
                         &replay->withdrawals, error);
}

static void review_target(struct replay *replay, struct target *target)
{
    for (size_t i = 0; i < target->changes.count; i++) {
        struct change *change = target->changes.items[i];
        const struct list *events = &change->events;
        /* The counter missed an event's effect if the row was lost by then. */
        if (events->count > 0 && !is_from_dump(events->items[events->count - 1]))
            target->recount = true;
        if (!change->add ||
            !withdrawals_cover(&replay->withdrawals, replay->tool.model, change->add))
            continue;
        replay->report->withdrawn += is_from_dump(change->add);
        change->events.count = 0;
        change->add = NULL;
        target->recount = true;
    }
}

/* Sets aside what was withdrawn meanwhile, and marks the targets that have events for a recount. */
static void review_chunk(struct replay *replay, struct batch *batch)
{
    for (size_t i = 0; i < batch->model->relations.count; i++)
        for (size_t j = 0; j < batch->parts[i].targets.count; j++)
            review_target(replay, batch->parts[i].targets.items[j]);
}

static bool try_chunk(struct replay *replay, struct batch *batch, struct error *error)
{
    struct tool *tool = &replay->tool;
    /* Within a gap, a row that is switched off may be the only trace of an undo. */
    bool revives = replay->report->gap.length == 0;
    if (replay->options->dry_run) {
        review_chunk(replay, batch);
        return db_find_missing_rows(tool->db, batch, revives, error);
    }
    struct checkpoint locked;
    fault_point("before-chunk");
    if (!catch_up(replay, error) || !db_lock_checkpoint(tool->writer, &locked, error) ||
        !catch_up(replay, error))
        return false;
    if (!epoch_is(locked.epoch, replay->began.epoch))
        return FAIL(error, ERROR_NO, "a server has lost data since this began: run again");
    review_chunk(replay, batch);
    return db_find_missing_rows(tool->writer, batch, revives, error) &&
           db_add_missing_rows(tool->writer, batch, error);
}

static void count_outcomes(struct replay_report *report, const struct batch *batch)
{
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        for (size_t j = 0; j < batch->parts[i].changes.count; j++) {
            const struct change *change = batch->parts[i].changes.items[j];
            bool from_dump = change->events.count > 0 && is_from_dump(change->events.items[0]);
            bool added = change_inserts(change);
            report->added += added;
            report->added_from_events += added && !from_dump;
            report->present += from_dump && change->pair.holds;
            report->unusable += from_dump && !change->pair.holds && !added;
        }
    }
}

/* Frees the batch. */
static bool write_chunk(struct replay *replay, struct batch *batch, struct error *error)
{
    batch_merge(batch);
    bool ok = tool_go_on(&replay->tool, error);
    for (int tries = 1; ok && !try_chunk(replay, batch, error); tries++) {
        db_rollback(replay->tool.writer);
        ok = error->kind == ERROR_CONFLICT && tries < CHUNK_TRIES;
        clock_sleep(tries);
    }
    if (ok)
        count_outcomes(replay->report, batch);
    progress_show(&replay->tool.progress, "%" PRId64 " rows read, %" PRId64 " added",
                  replay->report->rows, replay->report->added);
    batch_free(batch);
    return ok;
}

static bool same_pair(const struct event *a, const struct event *b)
{
    return a->relation == b->relation && strcmp(a->user, b->user) == 0 && strcmp(a->id, b->id) == 0;
}

/* An event that is set aside changes no row, but brings its target into the chunk. */
static void ask_recount(struct batch *batch, struct event event)
{
    event.entry = ENTRY_ID_END;
    event.set_aside = true;
    batch_add_event(batch, &event);
}

/* Reads the events of the pair in `next`, which then has the first of the next pair. If the pair
 * should hold, this adds the event since which it does to the batch. */
static bool fold_pair(struct replay *replay, struct spooled *next, struct batch *batch,
                      struct error *error)
{
    struct spooled first = *next;
    first.event.id = first.id.text;
    first.event.user = first.user.text;
    struct event since = {0};
    bool has_events = false;
    do {
        has_events = has_events || !is_from_dump(&next->event);
        if (!next->event.adds ||
            withdrawals_cover(&replay->withdrawals, batch->model, &next->event))
            since.adds = false;
        else if (!since.adds)
            since = next->event;
        if (!spool_next(replay->spool, batch->model, next, error))
            return false;
    } while (same_pair(&next->event, &first.event));

    replay->report->withdrawn +=
        is_from_dump(&first.event) && !(since.adds && is_from_dump(&since));
    since.id = first.id.text;
    since.user = first.user.text;
    if (since.adds)
        batch_add_event(batch, &since);
    if (!since.adds || (has_events && is_from_dump(&since)))
        ask_recount(batch, first.event);
    return true;
}

static bool write_all(struct replay *replay, struct error *error)
{
    struct spooled next;
    bool ok = sorter_rewind(replay->spool, error) &&
              spool_next(replay->spool, replay->tool.model, &next, error);
    while (ok && next.event.relation) {
        struct batch *batch = batch_new(replay->tool.model, (struct entry_id){0});
        while (ok && next.event.relation && batch->entry_count < CHUNK_ROWS)
            ok = fold_pair(replay, &next, batch, error);
        if (ok)
            ok = write_chunk(replay, batch, error);
        else
            batch_free(batch);
    }
    return ok;
}

/* A dry run has no leader to notice a loss, so this looks ahead to what one would make of it. */
static bool read_standing(struct replay *replay, struct standing *standing, struct error *error)
{
    struct redis *redis = replay->tool.redis;
    if (!redis_read_standing(redis, &replay->began, standing, error))
        return false;
    if (history_compare(&replay->began, standing) != HISTORY_REDIS_LOST)
        return redis_read_standing(redis, &replay->dumped, standing, error);
    *standing = standing_after_loss(&replay->began, standing);
    return true;
}

/* The gap is judged last: if there is none then, all that followed the dump was read. */
static bool read_events(struct replay *replay, struct error *error)
{
    struct tool *tool = &replay->tool;
    struct standing standing;
    if (!db_read_checkpoint(tool->db, &replay->began, error) ||
        !read_standing(replay, &standing, error))
        return false;
    replay->undone_before = standing.undone_to;
    replay->sieve.undone_to = entry_id_max(replay->undoes_to, standing.undone_to);
    return db_read_dead_entries(tool->db, &replay->sieve, error) &&
           retained_find_start(tool->redis, &replay->dumped, &standing, &replay->read_to, error) &&
           retained_read(tool->redis, &replay->read_to, spool_batch, replay, error) &&
           read_standing(replay, &standing, error) &&
           retained_check_gap(&replay->dumped, &standing, replay->options->accept_gap,
                              &replay->report->gap, error);
}

static bool note_recovery(struct replay *replay, struct error *error)
{
    struct tool *tool = &replay->tool;
    bool rehold = replay->report->gap.length > 0 && model_has_owned_keys(tool->model);
    struct recovery recovery = {replay->sieve.undone_to, rehold};
    return redis_note_recovery(tool->redis, recovery, error) &&
           (!rehold || tool_wait_for_rehold(tool, error));
}

/* An earlier run may have been killed after its last chunk, so the resync is asked for even if this
 * one has added nothing, or has failed. */
static bool replay_live(void *context, struct error *error)
{
    struct replay *replay = context;
    struct tool *tool = &replay->tool;
    if (!tool_wait(tool, error) || !read_events(replay, error) || !note_recovery(replay, error))
        return false;
    struct error later;
    bool ok = write_all(replay, error);
    return redis_ask_resync(tool->redis, ok ? error : &later) && ok && tool_wait(tool, error);
}

bool replay_run(struct config *config, const struct replay_options *options,
                struct replay_report *report, struct error *error)
{
    struct replay replay = {tool_new(config), options, report, sorter_new()};
    bool ok = tool_open(&replay.tool, error);
    if (options->undo_forget)
        replay.undoes_to = replay.tool.status.last;
    ok = ok &&
         replay_read_dump(&replay.tool, options, replay.spool, &replay.dumped, report, error) &&
         (options->dry_run ? read_events(&replay, error) && write_all(&replay, error)
                           : tool_lead(&replay.tool, replay_live, &replay, error));
    withdrawals_free(&replay.withdrawals);
    sieve_free(&replay.sieve);
    sorter_free(replay.spool);
    tool_free(&replay.tool);
    return ok;
}
