/* Ends a halt, for `resume` or for a daemon that may do so unasked. With a gap that is not
 * accepted, both calls are an ERROR_NO, and nothing changes.
 *
 * The events that the stream still holds, as `resume` and `replay` need them. */
#include "leader/checkpoint_row.h"
#include "leader/halt.h"
#include "leader/history.h"
#include "stream/stream.h"

enum { LISTED_FORGETS = 10 };

void resumption_free(struct resumption *resumption)
{
    text_free(&resumption->gap);
    text_free(&resumption->forgets.names);
}

/* What MySQL and Redis hold, before the resume. */
struct outset {
    struct checkpoint found;
    struct stream_state stream_state;
    struct entry_id after; /* The entries after this one are stored again. */
};

static bool read_outset(struct redis *redis, struct db *db, struct outset *outset,
                        struct error *error)
{
    if (!db_read_checkpoint(db, &outset->found, error) ||
        !redis_read_stream_state(redis, &outset->found, &outset->stream_state, error))
        return false;
    /* A checkpoint that has not gone back may be newer than the dump. To skip all that came before
     * an entry that someone deleted could then lose far more than that one. */
    struct stream_state stream_state = outset->stream_state;
    if (history_compare(&outset->found, &stream_state) == HISTORY_SHARED)
        stream_state.deleted = (struct entry_id){0};
    return retained_find_start(redis, &outset->found, &stream_state, &outset->after, error);
}

static bool check_gap(const struct outset *outset, struct resumption *resumption,
                      struct error *error)
{
    return retained_check_gap(&outset->found, &outset->stream_state, resumption->accept_gap,
                              &resumption->gap, error);
}

static bool call_with_recovery(struct redis *redis, struct recovery recovery, struct error *error)
{
    redis_add_entry(redis, recovery.undone_to);
    redis_add_number(redis, recovery.needs_import);
    return redis_call(redis, error);
}

/* Does that too, ends any halt, and has the next leader store the events that follow `after` again,
 * in the config's database. */
static bool redis_resume(struct redis *redis, struct entry_id after, struct recovery recovery,
                         struct error *error)
{
    redis_begin_function(redis, "_resume");
    redis_add(redis, redis_config(redis)->mysql.database);
    redis_add_entry(redis, after);
    return call_with_recovery(redis, recovery, error);
}

bool resume_begin(struct redis *redis, struct db *db, struct resumption *resumption,
                  struct error *error)
{
    struct outset outset;
    if (!read_outset(redis, db, &outset, error) || !check_gap(&outset, resumption, error))
        return false;
    struct recovery recovery = {.needs_import = resumption->gap.length > 0};
    if (resumption->undo_forget)
        recovery.undone_to = outset.stream_state.settling;
    return redis_resume(redis, outset.after, recovery, error);
}

struct preview {
    struct resumption *resumption;
    struct outset outset;
};

/* A forget that has not been carried out yet cannot be undone. */
static bool count_batch(void *context, struct batch *batch, struct error *error)
{
    (void)error;
    const struct preview *preview = context;
    const struct stream_state *stream_state = &preview->outset.stream_state;
    struct resumption *resumption = preview->resumption;
    if (resumption->events == 0)
        resumption->since_ms = (int64_t)batch->first.ms;
    resumption->events += (int64_t)(batch->entry_count - batch->admin_command_count);
    retained_list_forgets(batch, stream_state->undone_to,
                          resumption->undo_forget ? stream_state->settling : ENTRY_ID_END,
                          &resumption->forgets);
    return true;
}

bool resume_preview(struct redis *redis, struct db *db, struct resumption *resumption,
                    struct error *error)
{
    struct preview preview = {resumption};
    struct outset *outset = &preview.outset;
    return read_outset(redis, db, outset, error) &&
           retained_read(redis, &outset->after, count_batch, &preview, error) &&
           check_gap(outset, resumption, error);
}

bool retained_find_start(struct redis *redis, const struct checkpoint *dump,
                         const struct stream_state *stream_state, struct entry_id *position,
                         struct error *error)
{
    *position = history_repeat_after(dump, stream_state);
    return redis_find_entry(redis, position, error);
}

void retained_list_forgets(const struct batch *batch, struct entry_id after, struct entry_id until,
                           struct forget_list *list)
{
    for (size_t i = 0; i < batch->admin_commands.count; i++) {
        const struct admin_command *order = batch->admin_commands.items[i];
        if (order->kind != ADMIN_FORGET || entry_id_compare(order->entry, after) <= 0 ||
            entry_id_compare(order->entry, until) > 0 || ++list->count > LISTED_FORGETS + 1)
            continue;
        text_join(&list->names, ", ", list->count > LISTED_FORGETS ? "..." : order->type->name);
        if (list->count <= LISTED_FORGETS)
            text_join(&list->names, " ", order->id);
    }
}

bool retained_check_gap(const struct checkpoint *dump, const struct stream_state *stream_state,
                        bool accept, struct text *gap, struct error *error)
{
    text_clear(gap);
    if (history_has_gap(dump, stream_state))
        history_describe_gap(dump, stream_state, gap);
    return gap->length == 0 || accept ||
           FAIL(
               error, ERROR_NO,
               "%s. Nothing was changed: use a later dump, or go on without them with --accept-gap",
               text_string(gap));
}

bool redis_note_recovery(struct redis *redis, struct recovery recovery, struct error *error)
{
    redis_begin_function(redis, "_note_recovery");
    return call_with_recovery(redis, recovery, error);
}

bool redis_finish_redo(struct redis *redis, int64_t term, int64_t mark, struct error *error)
{
    redis_begin_fenced(redis, "_finish_redo", term);
    redis_add_number(redis, mark);
    return redis_call(redis, error);
}
