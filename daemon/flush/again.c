/* The leader's part in a resume: stores the retained events again, one partition after another. */
#include "base/thread.h"
#include "flush/counter_repair.h"
#include "flush/dead_letters.h"
#include "flush/feed.h"
#include "flush/flush.h"
#include "flush/stall.h"
#include "leader/halt.h"
#include "stream/stream.h"

#include <inttypes.h>

/* The work on one partition. */
struct repeat {
    const struct partition_state *state;
    struct replay_filter filter;
    struct entry_id position, until;
    bool announces; /* The change feed may lack these entries' changes. */
    bool more;
};

static bool repeat_batch(struct leader *leader, struct repeat *repeat,
                         struct counter_repair *counters, struct error *error)
{
    const struct partition_state *state = repeat->state;
    struct stream_state stream;
    redis_select(leader->redis, state->partition);
    if (!redis_read_stream_state(leader->redis, &state->checkpoint, &stream, error))
        return false;
    if (stream.halted || stream.redo != state->redo || stop_requested())
        return FAIL(error, ERROR_TERM_ENDED, "the resume was interrupted");
    if (!stall_await_lock(leader, error))
        return false;
    if (stall_is_on_lock(leader->stall))
        return true;
    struct batch *batch = batch_new(&leader->daemon->config->model);
    batch->repeated = true;
    repeat->filter.undone = stream.undone;
    bool ok = (repeat->announces ? read_announced_run : read_run)(
        leader, batch, state->partition, repeat->position, repeat->until, error);
    replay_filter_apply(&repeat->filter, batch);
    if (ok && flush_commit(leader, batch, error)) {
        stall_end(leader);
        counter_repair_note_commit(counters, batch);
        repeat->more = batch->more;
        repeat->position = batch->run->last;
        ok = feed_append(leader, batch, error) && feed_delete_appended(leader, error);
    } else {
        ok = stall_examine(leader, batch, error);
    }
    batch_free(batch);
    return ok;
}

static bool repeat_until(struct leader *leader, struct repeat *repeat, struct entry_id until,
                         struct counter_repair *counters, struct error *error)
{
    repeat->until = until;
    repeat->more = entry_id_compare(repeat->position, until) < 0;
    while (repeat->more)
        if (!repeat_batch(leader, repeat, counters, error))
            return false;
    return true;
}

/* The checkpoint is at the end of the last settle that was begun. If that did not finish, its
 * changes may not be in the feed, and a restore may have taken them out of likesync_feed. */
static bool repeat_partition(struct leader *leader, const struct partition_state *state,
                             struct counter_repair *counters, struct error *error)
{
    struct repeat repeat = {
        state, {state->partition, .dumped = state->redo_dumped}, state->redo_after};
    counters->whole_dump |= entry_id_compare(state->redo_dumped, state->checkpoint.position) < 0;
    bool ok = db_read_dead_entries(leader->db, &repeat.filter, error) &&
              repeat_until(leader, &repeat, state->cache.settled, counters, error);
    repeat.announces = true;
    ok = ok && repeat_until(leader, &repeat, state->checkpoint.position, counters, error);
    replay_filter_free(&repeat.filter);
    return ok;
}

/* An interrupted `resume` may have reached only some partitions. Their events are in the users'
 * views of all. */
static bool finish(const struct leader *leader, struct error *error)
{
    const struct partition_state *state = NULL;
    for (size_t i = 0; (state = leader_select(leader, i)); i++)
        if (!state->redo && !redis_ask_resync(leader->redis, "all", error))
            return false;
    for (size_t i = 0; (state = leader_select(leader, i)); i++)
        if (state->redo &&
            !redis_finish_redo(leader->redis, leader->checkpoint.term, state->redo, error))
            return false;
    return true;
}

bool flush_again(struct leader *leader, struct error *error)
{
    log_info("storing the retained events again");
    struct counter_repair counters = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < leader->present.count; i++) {
        const struct partition_state *state = leader->present.items[i];
        ok = !state->redo || repeat_partition(leader, state, &counters, error);
    }
    ok = ok && db_limit_lock_waits(leader->db, false, error) &&
         db_repair_counters(leader->db, &leader->checkpoint, &counters, error);
    if (ok && counters.lowered + counters.above_rows > 0)
        log_warning("the resume has lowered %" PRId64 " counters, and left %" PRId64
                    " above their rows: `likesync reconcile` lists those",
                    counters.lowered, counters.above_rows);
    counter_repair_free(&counters);
    return ok && finish(leader, error);
}
