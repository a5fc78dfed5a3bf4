/* `likesync replay`: adds the rows that MySQL lacks, from a dump and from the retained events.
 *
 * The dump's rows and the events are sorted together by pair, which gives each pair's final state.
 * The pairs that should be active are then inserted in chunks. Each chunk's transaction locks the
 * checkpoint row, which orders it with the leader's commits, and first reads the undos and forgets
 * that have arrived since the sort. A chunk only raises counters: a target's other rows may be in
 * the next chunk. Those that are too high are lowered at the end. User counters are corrected only
 * then, since every chunk has rows of the same users. */
#include "base/clock.h"
#include "base/fault.h"
#include "flush/commit.h"
#include "flush/counter_repair.h"
#include "flush/dead_letters.h"
#include "leader/checkpoint_row.h"
#include "leader/history.h"
#include "model/later_events.h"
#include "recovery/recovery.h"
#include "stream/stream.h"
#include "tables/read.h"

#include <inttypes.h>
#include <string.h>

enum { CHUNK_ROWS = 20000, CHUNK_TRIES = 6 };

/* What a replay knows of one partition's stream. */
struct stream_events {
    struct checkpoint began;       /* MySQL's checkpoint at the start */
    struct entry_id read_to;       /* the last entry that was read */
    struct entry_id undone_before; /* Earlier recoveries have undone the forgets up to here. */
    struct entry_id undoes_to;     /* This replay undoes the forgets up to here. */
    struct replay_filter filter;
    struct later_events later;  /* all forgets, and the undos that came after the sort */
    struct later_events undone; /* with --undo-forget: the forgets, undone or not */
};

struct replay {
    struct admin_session session;
    const struct replay_options *options;
    struct replay_report *report;
    struct sorter *sorter;
    struct other_columns others;
    struct checkpoint dumped[PARTITIONS_MAX]; /* the dump's checkpoints */
    struct stream_events streams[PARTITIONS_MAX];
    struct counter_repair counters;
};

static struct stream_events *selected_stream(struct replay *replay)
{
    return &replay->streams[redis_partition(replay->session.redis)->index];
}

/* The sorter may have taken the capitals out of the id. */
static struct stream_events *stream_of(struct replay *replay, const struct event *event)
{
    uint64_t capitals = event->relation->id_rule.mixed ? event_details(event)->id_capitals : 0;
    struct id id = id_with_capitals(event->id, capitals);
    return &replay->streams[partition_of(replay->session.model, id.text)->index];
}

/* Only reads. Afterwards, change_inserts tells which rows are missing and can be added. A row whose
 * status column is off counts as missing only if `reactivates` is set. */
static bool db_find_missing_rows(struct db *db, struct batch *batch, bool reactivates,
                                 struct error *error)
{
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        struct relation_batch *relation_batch = &batch->relations[i];
        if (!db_look_at_rows(db, batch, relation_batch, error))
            return false;
        for (size_t j = 0; !reactivates && j < relation_batch->changes.count; j++) {
            struct change *change = relation_batch->changes.items[j];
            if (change->pair.rows > 0 && change_inserts(change))
                batch_reject_change(batch, change, true, "its row is switched off");
        }
    }
    return true;
}

/* Marks the target for a recount if it gets a row, and sets the least that its counter may be.
 *
 * A forget has lowered the counter for each row that it removed, and counting the rows does not
 * undo that for an imported count. But if the target lacks other rows too, the forget may have
 * found none to remove. */
static void plan_recount(struct replay *replay, struct target *target, bool was_imported)
{
    int64_t missing = 0;
    int64_t forgotten = 0;
    for (size_t i = 0; i < target->changes.count; i++) {
        const struct change *change = target->changes.items[i];
        if (change_inserts(change)) {
            missing++;
            forgotten += was_imported && later_events_overrule(
                                             &stream_of(replay, change->add)->undone, change->add);
        }
    }
    target->recount = missing > 0;
    /* The count is from before any trigger counted the inserts. */
    target->least = target->total.count + (forgotten == missing ? forgotten : 0);
}

/* Inserts the missing rows, raises their targets' counters to their rows, and commits the
 * transaction that has locked the checkpoint row. */
static bool db_add_missing_rows(struct replay *replay, struct batch *batch, struct error *error)
{
    struct db *db = replay->session.writer;
    struct other_columns *others = &replay->others;
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        struct relation_batch *relation_batch = &batch->relations[i];
        /* Relations can share a row, which an earlier one may have added just now. */
        bool may_share_rows = i > 0 && relation_batch->relation->pairs.status.column.name;
        bool was_imported = false;
        if ((replay->options->undo_forget &&
             !db_read_was_imported(db, relation_batch->relation, &was_imported, error)) ||
            (may_share_rows && !db_look_at_rows(db, batch, relation_batch, error)) ||
            !db_restore_rows(db, others, batch, relation_batch, error))
            return false;
        for (size_t j = 0; j < relation_batch->targets.count; j++)
            plan_recount(replay, relation_batch->targets.items[j], was_imported);
    }
    for (size_t i = 0; i < batch->model->relations.count; i++)
        if (!db_recount(db, batch, &batch->relations[i], error))
            return false;
    if (!db_commit_transaction(db, error))
        return false;
    other_columns_count_losses(others);
    return true;
}

void replay_report_free(struct replay_report *report)
{
    text_free(&report->gap);
    text_free(&report->rejects.first);
    text_free(&report->forgets.names);
}

static bool is_from_dump(const struct event *event)
{
    return entry_id_is_start(event->entry);
}

/* Passes a batch's events to the sorter, except for the adds that the leader has yet to store. */
static bool sort_batch(void *context, struct batch *batch, struct error *error)
{
    struct replay *replay = context;
    struct stream_events *stream = selected_stream(replay);
    retained_list_forgets(batch, stream->undone_before,
                          replay->options->undo_forget ? stream->filter.undone.to : ENTRY_ID_END,
                          &replay->report->forgets);
    if (replay->options->undo_forget)
        later_events_read_forgets(&stream->undone, batch);
    replay_filter_apply(&stream->filter, batch);
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        for (size_t j = 0; j < batch->relations[i].events.count; j++) {
            const struct event *event = batch->relations[i].events.items[j];
            if ((!event->adds || entry_id_compare(event->entry, stream->began.position) <= 0) &&
                !sorted_events_add(replay->sorter, event, error))
                return false;
        }
    }
    later_events_read_forgets(&stream->later, batch);
    counter_repair_note_events(&replay->counters, batch);
    return true;
}

static bool take_later_batch(void *context, struct batch *batch, struct error *error)
{
    struct replay *replay = context;
    counter_repair_note_events(&replay->counters, batch);
    return later_events_read(&selected_stream(replay)->later, batch, error);
}

static bool catch_up(struct replay *replay, struct error *error)
{
    struct redis *redis = replay->session.redis;
    for (size_t i = 0; redis_select_index(redis, i); i++)
        if (!retained_read(redis, &replay->streams[i].read_to, take_later_batch, replay, error))
            return false;
    return true;
}

/* Call it with the main row locked. */
static bool check_same_epochs(struct replay *replay, struct error *error)
{
    const struct model *model = replay->session.model;
    for (size_t i = 0; i < model->partition_count; i++) {
        struct checkpoint now;
        if (!db_read_checkpoint(replay->session.writer, partition_at(model, i), &now, error))
            return false;
        if (!epoch_is(now.epoch, replay->streams[i].began.epoch))
            return FAIL(error, ERROR_NO, "a server has lost data since this began: run again");
    }
    return true;
}

/* If the row was already lost when its user was forgotten, the counter still includes it. */
static void withdraw_row(struct replay *replay, const struct event *row)
{
    replay->report->withdrawn++;
    counter_repair_note_event(&replay->counters, row);
}

/* Drops the adds that were overruled since the sort. */
static void review_chunk(struct replay *replay, struct batch *batch)
{
    for (size_t i = 0; i < batch->model->relations.count; i++) {
        for (size_t j = 0; j < batch->relations[i].changes.count; j++) {
            struct change *change = batch->relations[i].changes.items[j];
            if (!change->add ||
                !later_events_overrule(&stream_of(replay, change->add)->later, change->add))
                continue;
            if (is_from_dump(change->add))
                withdraw_row(replay, change->add);
            change->events.count = 0;
            change->add = NULL;
        }
    }
}

static bool try_chunk(struct replay *replay, struct batch *batch, struct error *error)
{
    struct admin_session *session = &replay->session;
    /* If some events are lost, a row whose status is off may be the only trace of an undo. */
    bool reactivates = replay->report->gap.length == 0;
    if (replay->options->dry_run) {
        review_chunk(replay, batch);
        return db_find_missing_rows(session->db, batch, reactivates, error);
    }
    struct checkpoint locked;
    fault_point("before-chunk");
    if (!catch_up(replay, error) || !db_lock_checkpoint(session->writer, &locked, error) ||
        !catch_up(replay, error) || !check_same_epochs(replay, error))
        return false;
    review_chunk(replay, batch);
    return db_find_missing_rows(session->writer, batch, reactivates, error) &&
           db_add_missing_rows(replay, batch, error);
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
    if (ok) {
        count_outcomes(replay->report, batch);
        rejects_add_batch(&replay->report->rejects, batch);
    }
    progress_show(&replay->session.progress, "%" PRId64 " rows read, %" PRId64 " %s",
                  replay->report->rows, replay->report->added,
                  replay->options->dry_run ? "to add" : "added");
    batch_free(batch);
    return ok;
}

static bool same_pair(const struct event *a, const struct event *b)
{
    return a->relation == b->relation && strcmp(a->user, b->user) == 0 && strcmp(a->id, b->id) == 0;
}

/* Reads all events of the pair in `next`, and leaves the next pair's first event there. If the pair
 * should be active, the add that made it so goes into the batch. */
static bool fold_pair(struct replay *replay, struct sorted_event *next, struct batch *batch,
                      struct error *error)
{
    struct sorted_event first = *next;
    first.event.id = first.id.text;
    first.event.user = first.user.text;
    first.event.details = &first.details;
    struct event first_add = {0};
    struct replay_details add_details = {0};
    do {
        later_events_fold(&stream_of(replay, &next->event)->later, &first_add, &next->event);
        /* If that has copied the event, its details need a copy too: the next will overwrite them.
         */
        if (first_add.details)
            add_details = *first_add.details;
        first_add.details = &add_details;
        if (!sorted_events_next(replay->sorter, batch->model, next, error))
            return false;
    } while (same_pair(&next->event, &first.event));

    if (is_from_dump(&first.event) && !(first_add.adds && is_from_dump(&first_add)))
        withdraw_row(replay, &first.event);
    other_columns_inherit(&first_add, &first.event);
    if (!first_add.adds)
        return true;
    if (first_add.relation->id_rule.mixed)
        first.id = id_with_capitals(first.id.text, first_add.details->id_capitals);
    if (first_add.relation->user_rule.mixed)
        first.user = id_with_capitals(first.user.text, first_add.details->user_capitals);
    first_add.id = first.id.text;
    first_add.user = first.user.text;
    first_add.restored = true;
    batch_add_event(batch, &first_add);
    return true;
}

static bool write_all(struct replay *replay, struct error *error)
{
    struct sorted_event next;
    bool ok = sorter_rewind(replay->sorter, error) &&
              sorted_events_next(replay->sorter, replay->session.model, &next, error);
    while (ok && next.event.relation) {
        struct batch *batch = batch_new(replay->session.model);
        while (ok && next.event.relation && batch->entry_count < CHUNK_ROWS)
            ok = fold_pair(replay, &next, batch, error);
        if (ok)
            ok = write_chunk(replay, batch, error);
        else
            batch_free(batch);
    }
    return ok;
}

/* A dry run has no leader to notice that Redis has lost data, so this computes the state that a
 * leader would record. */
static bool read_stream_state(struct replay *replay, struct stream_state *state,
                              struct error *error)
{
    struct redis *redis = replay->session.redis;
    const struct checkpoint *began = &selected_stream(replay)->began;
    if (!redis_read_stream_state(redis, began, state, error))
        return false;
    if (history_compare(began, state) != HISTORY_REDIS_LOST)
        return redis_read_stream_state(redis, &replay->dumped[redis_partition(redis)->index], state,
                                       error);
    *state = stream_state_after_loss(began, state);
    return true;
}

/* The check for a gap comes last: if it finds none, every event after the dump was read. */
static bool read_stream(struct replay *replay, struct error *error)
{
    struct admin_session *session = &replay->session;
    const struct partition *partition = redis_partition(session->redis);
    const struct checkpoint *dumped = &replay->dumped[partition->index];
    struct stream_events *stream = selected_stream(replay);
    struct stream_state state;
    if (!db_read_checkpoint(session->db, partition, &stream->began, error) ||
        !read_stream_state(replay, &state, error))
        return false;
    stream->undone_before = state.undone.to;
    stream->filter.undone = state.undone;
    stream->filter.undone.to = entry_id_max(stream->undoes_to, state.undone.to);
    return db_read_dead_entries(session->db, &stream->filter, error) &&
           retained_find_start(session->redis, dumped, &state, &stream->read_to, error) &&
           retained_read(session->redis, &stream->read_to, sort_batch, replay, error) &&
           read_stream_state(replay, &state, error) &&
           retained_check_gap(session->redis, dumped, &state, replay->options->accept_gap,
                              &replay->report->gap, error);
}

static bool read_events(struct replay *replay, struct error *error)
{
    for (size_t i = 0; redis_select_index(replay->session.redis, i); i++)
        if (!read_stream(replay, error))
            return false;
    return true;
}

static bool note_recovery(struct replay *replay, struct error *error)
{
    struct admin_session *session = &replay->session;
    bool needs_import =
        replay->report->gap.length > 0 && model_has_app_managed_keys(session->model);
    for (size_t i = 0; redis_select_index(session->redis, i); i++) {
        struct recovery recovery = {replay->streams[i].filter.undone.to, needs_import};
        if (!redis_note_recovery(session->redis, recovery, error))
            return false;
    }
    return !needs_import || admin_session_wait_for_import_flag(session, error);
}

static bool ask_for_resyncs(struct redis *redis, struct error *error)
{
    for (size_t i = 0; redis_select_index(redis, i); i++)
        if (!redis_ask_resync(redis, "all", error))
            return false;
    return true;
}

/* With --undo-forget, notes each stream's last entry: the forgets up to there are undone. */
static bool note_forgets_to_undo(struct replay *replay, struct error *error)
{
    struct admin_session *session = &replay->session;
    for (size_t i = 0; replay->options->undo_forget && redis_select_index(session->redis, i); i++) {
        if (!admin_session_poll(session, error))
            return false;
        replay->streams[i].undoes_to = session->status.last;
    }
    return true;
}

static bool repair_counters(struct replay *replay, struct error *error)
{
    bool ok = catch_up(replay, error) &&
              db_repair_counters(replay->session.writer, NULL, &replay->counters, error);
    replay->report->counters_lowered = replay->counters.lowered;
    replay->report->counters_above_rows = replay->counters.above_rows;
    return ok;
}

/* An earlier run may have been killed after its last chunk, so this asks for a resync even if it
 * has added nothing, or has failed. */
static bool replay_live(void *context, struct error *error)
{
    struct replay *replay = context;
    struct admin_session *session = &replay->session;
    /* The wait may have added copies of the forgets, which must be undone with them. */
    if (!admin_session_wait(session, error) ||
        (session->model->partitioned && !note_forgets_to_undo(replay, error)) ||
        !read_events(replay, error) || !note_recovery(replay, error))
        return false;
    struct error ignored;
    bool ok = write_all(replay, error) && repair_counters(replay, error) &&
              admin_session_raise_user_counters(session, error);
    return ask_for_resyncs(session->redis, ok ? error : &ignored) && ok &&
           admin_session_wait(session, error);
}

bool replay_run(struct config *config, const struct replay_options *options,
                struct replay_report *report, struct error *error)
{
    struct replay replay = {.session = admin_session_new(config),
                            .options = options,
                            .report = report,
                            .sorter = sorter_new(),
                            .counters = {.limited = true}};
    for (size_t i = 0; i < config->model.partition_count; i++)
        replay.streams[i] = (struct stream_events){.filter = {partition_at(&config->model, i)},
                                                   .later = {&config->model},
                                                   .undone = {&config->model}};
    struct dead_count dead = {0};
    bool ok =
        rejects_open(&report->rejects, options->rejects_path, error) &&
        admin_session_open(&replay.session, error) && note_forgets_to_undo(&replay, error) &&
        replay_read_dump(&replay.session, options, replay.sorter, &replay.others, replay.dumped,
                         report, error) &&
        (options->dry_run ? read_events(&replay, error) && write_all(&replay, error)
                          : admin_session_run(&replay.session, replay_live, &replay, error)) &&
        db_count_dead_letters(replay.session.db, &dead, error);
    report->dead = dead.listed;
    counter_repair_free(&replay.counters);
    for (size_t i = 0; i < config->model.partition_count; i++) {
        later_events_free(&replay.streams[i].later);
        later_events_free(&replay.streams[i].undone);
        replay_filter_free(&replay.streams[i].filter);
    }
    sorter_free(replay.sorter);
    progress_clear(&replay.session.progress);
    other_columns_log_losses(&replay.others);
    other_columns_free(&replay.others);
    admin_session_free(&replay.session);
    return rejects_close(&report->rejects, ok, error);
}
