/* Writes one chunk of a replay: a merged batch with one add for each pair that should hold.
 *
 * Adds the rows that are missing, from a dump and from the retained events.
 *
 * The dump's rows and the events are sorted together, so that each pair's last word is known. What
 * should hold is then inserted in chunks. Each chunk's transaction holds the checkpoint row, which
 * orders it with the leader's commits, and first reads the undos that have come since. */
#include "base/fault.h"
#include "fill/fill.h"
#include "flush/commit.h"
#include "flush/dead_letters.h"
#include "leader/checkpoint_row.h"
#include "leader/history.h"
#include "model/later_events.h"
#include "recovery/recovery.h"
#include "stream/stream.h"

#include <inttypes.h>
#include <string.h>

enum { CHUNK_ROWS = 20000, CHUNK_TRIES = 6 };

/* Only reads. After it, change_inserts says which rows are missing and can be added. A row that is
 * switched off counts as missing only if it `revives`. */
static bool db_find_missing_rows(struct db *db, struct batch *batch, bool revives,
                                 struct error *error)
{
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        struct relation_batch *part = &batch->relations[i];
        if (!db_look_at_rows(db, batch, part, error))
            return false;
        for (size_t j = 0; !revives && j < part->changes.count; j++) {
            struct change *change = part->changes.items[j];
            if (change->pair.rows > 0 && change_inserts(change))
                batch_reject_change(batch, change, true, "its row is switched off");
        }
    }
    return true;
}

static void mark_recounts(struct relation_batch *part)
{
    for (size_t i = 0; i < part->targets.count; i++) {
        struct target *target = part->targets.items[i];
        for (size_t j = 0; j < target->changes.count; j++)
            target->recount = target->recount || change_inserts(target->changes.items[j]);
    }
}

/* Adds them, recounts their targets and those that are marked already, and commits the transaction
 * that holds the checkpoint. */
static bool db_add_missing_rows(struct db *db, struct batch *batch, struct error *error)
{
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        struct relation_batch *part = &batch->relations[i];
        /* Relations can share a row, which an earlier one may have added just now. */
        bool shares = i > 0 && part->relation->pairs.status.column.name;
        if ((shares && !db_look_at_rows(db, batch, part, error)) ||
            !db_write_rows(db, batch, part, error))
            return false;
        mark_recounts(part);
    }
    for (size_t i = 0; i < batch->model->relations.count; i++)
        if (!db_recount(db, batch, &batch->relations[i], error))
            return false;
    return db_commit_transaction(db, error);
}

struct replay {
    struct admin_session session;
    const struct replay_options *options;
    struct replay_report *report;
    struct sorter *sorted_events;
    struct checkpoint dumped, began; /* the dump's, and the live one at the start */
    struct entry_id read_to;
    struct entry_id undone_before, undoes_to; /* forgets: by earlier recoveries, and by this one */
    struct replay_filter filter;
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
                          replay->options->undo_forget ? replay->filter.undone_to : ENTRY_ID_END,
                          &replay->report->forgets);
    replay_filter_apply(&replay->filter, batch);
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        for (size_t j = 0; j < batch->relations[i].events.count; j++) {
            const struct event *event = batch->relations[i].events.items[j];
            if ((!event->adds || entry_id_compare(event->entry, replay->began.position) <= 0) &&
                !sorted_events_add(replay->sorted_events, event, error))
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
    return retained_read(replay->session.redis, &replay->read_to, note_withdrawals,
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
            !withdrawals_cover(&replay->withdrawals, replay->session.model, change->add))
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
        for (size_t j = 0; j < batch->relations[i].targets.count; j++)
            review_target(replay, batch->relations[i].targets.items[j]);
}

static bool try_chunk(struct replay *replay, struct batch *batch, struct error *error)
{
    struct admin_session *session = &replay->session;
    /* Within a gap, a row that is switched off may be the only trace of an undo. */
    bool revives = replay->report->gap.length == 0;
    if (replay->options->dry_run) {
        review_chunk(replay, batch);
        return db_find_missing_rows(session->db, batch, revives, error);
    }
    struct checkpoint locked;
    fault_point("before-chunk");
    if (!catch_up(replay, error) || !db_lock_checkpoint(session->writer, &locked, error) ||
        !catch_up(replay, error))
        return false;
    if (!epoch_is(locked.epoch, replay->began.epoch))
        return FAIL(error, ERROR_NO, "a server has lost data since this began: run again");
    review_chunk(replay, batch);
    return db_find_missing_rows(session->writer, batch, revives, error) &&
           db_add_missing_rows(session->writer, batch, error);
}

static void count_outcomes(struct replay_report *report, const struct batch *batch)
{
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        for (size_t j = 0; j < batch->relations[i].changes.count; j++) {
            const struct change *change = batch->relations[i].changes.items[j];
            bool from_dump = change->events.count > 0 && is_from_dump(change->events.items[0]);
            bool added = change_inserts(change);
            report->added += added;
            report->added_from_events += added && !from_dump;
            report->present += from_dump && change->pair.active;
            report->unusable += from_dump && !change->pair.active && !added;
        }
    }
}

/* Frees the batch. */
static bool write_chunk(struct replay *replay, struct batch *batch, struct error *error)
{
    batch_merge(batch);
    bool ok = admin_session_poll(&replay->session, error);
    for (int tries = 1; ok && !try_chunk(replay, batch, error); tries++) {
        db_rollback(replay->session.writer);
        ok = error->kind == ERROR_CONFLICT && tries < CHUNK_TRIES;
        clock_sleep(tries);
    }
    if (ok)
        count_outcomes(replay->report, batch);
    progress_show(&replay->session.progress, "%" PRId64 " rows read, %" PRId64 " added",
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
    event.dead = true;
    batch_add_event(batch, &event);
}

/* Reads the events of the pair in `next`, which then has the first of the next pair. If the pair
 * should hold, this adds the event since which it does to the batch. */
static bool fold_pair(struct replay *replay, struct sorted_event *next, struct batch *batch,
                      struct error *error)
{
    struct sorted_event first = *next;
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
        if (!sorted_events_next(replay->sorted_events, batch->model, next, error))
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
    struct sorted_event next;
    bool ok = sorter_rewind(replay->sorted_events, error) &&
              sorted_events_next(replay->sorted_events, replay->session.model, &next, error);
    while (ok && next.event.relation) {
        struct batch *batch = batch_new(replay->session.model, (struct entry_id){0});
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
static bool read_standing(struct replay *replay, struct stream_state *stream_state,
                          struct error *error)
{
    struct redis *redis = replay->session.redis;
    if (!redis_read_stream_state(redis, &replay->began, stream_state, error))
        return false;
    if (history_compare(&replay->began, stream_state) != HISTORY_REDIS_LOST)
        return redis_read_stream_state(redis, &replay->dumped, stream_state, error);
    *stream_state = stream_state_after_loss(&replay->began, stream_state);
    return true;
}

/* The gap is judged last: if there is none then, all that followed the dump was read. */
static bool read_events(struct replay *replay, struct error *error)
{
    struct admin_session *session = &replay->session;
    struct stream_state stream_state;
    if (!db_read_checkpoint(session->db, &replay->began, error) ||
        !read_standing(replay, &stream_state, error))
        return false;
    replay->undone_before = stream_state.undone_to;
    replay->filter.undone_to = entry_id_max(replay->undoes_to, stream_state.undone_to);
    return db_read_dead_entries(session->db, &replay->filter, error) &&
           retained_find_start(session->redis, &replay->dumped, &stream_state, &replay->read_to,
                               error) &&
           retained_read(session->redis, &replay->read_to, spool_batch, replay, error) &&
           read_standing(replay, &stream_state, error) &&
           retained_check_gap(&replay->dumped, &stream_state, replay->options->accept_gap,
                              &replay->report->gap, error);
}

static bool note_recovery(struct replay *replay, struct error *error)
{
    struct admin_session *session = &replay->session;
    bool needs_import =
        replay->report->gap.length > 0 && model_has_app_managed_keys(session->model);
    struct recovery recovery = {replay->filter.undone_to, needs_import};
    return redis_note_recovery(session->redis, recovery, error) &&
           (!needs_import || admin_session_wait_for_import_flag(session, error));
}

/* An earlier run may have been killed after its last chunk, so the resync is asked for even if this
 * one has added nothing, or has failed. */
static bool replay_live(void *context, struct error *error)
{
    struct replay *replay = context;
    struct admin_session *session = &replay->session;
    if (!admin_session_wait(session, error) || !read_events(replay, error) ||
        !note_recovery(replay, error))
        return false;
    struct error later;
    bool ok = write_all(replay, error);
    return redis_ask_resync(session->redis, ok ? error : &later) && ok &&
           admin_session_wait(session, error);
}

bool replay_run(struct config *config, const struct replay_options *options,
                struct replay_report *report, struct error *error)
{
    struct replay replay = {admin_session_new(config), options, report, sorter_new()};
    bool ok = admin_session_open(&replay.session, error);
    if (options->undo_forget)
        replay.undoes_to = replay.session.status.last;
    ok = ok &&
         replay_read_dump(&replay.session, options, replay.sorted_events, &replay.dumped, report,
                          error) &&
         (options->dry_run ? read_events(&replay, error) && write_all(&replay, error)
                           : admin_session_run(&replay.session, replay_live, &replay, error));
    withdrawals_free(&replay.withdrawals);
    replay_filter_free(&replay.filter);
    sorter_free(replay.sorted_events);
    admin_session_free(&replay.session);
    return ok;
}
