/* Decides which entries a batch takes, and reads them. */
#include "base/clock.h"
#include "flush/flush.h"
#include "flush/replay_filter.h"
#include "flush/stall.h"
#include "stream/stream.h"

enum {
    /* A batch ends once it takes this much memory, or once its dead letters take this much. */
    BATCH_BYTES = 21 * 1024 * 1024,
    DEAD_LETTER_BYTES = 2 * 1024 * 1024,
    END_BATCH_SIZE = 25000,
};

/* One server is idle while the other works on a backlog's first batch, or on its last. So those two
 * are small, unless that would leave a still smaller batch between them. */
static size_t size_after(const struct batch *previous)
{
    if (!previous || !previous->more)
        return END_BATCH_SIZE;
    int64_t before_last = previous->entries_left - END_BATCH_SIZE;
    return before_last >= END_BATCH_SIZE ? (size_t)before_last : SIZE_MAX;
}

static size_t size_of(const struct leader *leader, const struct batch *batch)
{
    return MIN(stall_batch_size(leader->stall), batch->size_max);
}

static bool is_full(const struct leader *leader, const struct batch *batch)
{
    return batch->closed || batch->entry_count >= size_of(leader, batch) ||
           batch->estimated_bytes > BATCH_BYTES || batch->dead_letter_bytes > DEAD_LETTER_BYTES;
}

/* How many more entries the batch's last run takes. */
static size_t room_in(const void *context, const struct batch *batch)
{
    const struct leader *leader = context;
    const struct run *run = batch->run;
    size_t size = size_of(leader, batch);
    if (batch->closed)
        return 0;
    /* The cache's position never moves back, so an interrupted settle is repeated whole. */
    if (!batch->repeated && !batch->already_committed &&
        entry_id_compare(run->last, leader_state(leader, run->partition)->cache.settling) < 0)
        return size;
    if (feed_needs_whole(run))
        return size;
    return is_full(leader, batch) ? 0 : size - batch->entry_count;
}

static void begin_run(const struct leader *leader, struct batch *batch,
                      const struct partition *partition, struct entry_id after)
{
    batch->began_ms = batch->began_ms ? batch->began_ms : clock_steady_ms();
    batch_begin_run(batch, partition, after);
    batch->run->epoch = leader_state(leader, partition)->checkpoint.epoch;
}

static bool read_pages(const struct leader *leader, struct batch *batch, struct entry_id until,
                       struct error *error)
{
    bool more = false;
    if (!redis_read_pages(leader->redis, batch, until, room_in, leader, &more, error))
        return false;
    batch->more = batch->more || more;
    if (!batch->repeated)
        batch_drop_undone_continuations(batch, leader_state(leader, batch->run->partition)->undone);
    return true;
}

bool read_run(const struct leader *leader, struct batch *batch, const struct partition *partition,
              struct entry_id after, struct entry_id until, struct error *error)
{
    begin_run(leader, batch, partition, after);
    return read_pages(leader, batch, until, error);
}

bool read_announced_run(const struct leader *leader, struct batch *batch,
                        const struct partition *partition, struct entry_id after,
                        struct entry_id until, struct error *error)
{
    begin_run(leader, batch, partition, after);
    struct entry_id cut = feed_begin_run(&leader_state(leader, partition)->feed, batch);
    if (!read_pages(leader, batch, entry_id_min(cut, until), error))
        return false;
    batch->more = batch->more || entry_id_compare(batch->run->last, cut) == 0;
    return true;
}

/* The partitions take turns, and each gives all that it has. So a backlog in one delays the others
 * by one batch at most, and a batch of a long backlog has many events for each target. */
bool read_new_batch(const struct leader *leader, const struct batch *previous, struct batch *batch,
                    struct error *error)
{
    batch->size_max = size_after(previous);
    size_t first_turn = batch->next_turn = previous ? previous->next_turn : leader->next_turn;
    for (size_t turn = first_turn; turn < first_turn + leader->present.count; turn++) {
        const struct partition_state *state = leader->present.items[turn % leader->present.count];
        const struct run *before = previous ? batch_find_run(previous, state->partition) : NULL;
        struct entry_id after = before ? before->last : state->cache.settled;
        if (entry_id_compare(after, state->last) == 0)
            continue;
        if (is_full(leader, batch)) {
            batch->more = true;
            break;
        }
        if (!read_announced_run(leader, batch, state->partition, after, ENTRY_ID_END, error))
            return false;
        if (batch->run->entry_count == 0)
            batch_drop_run(batch);
        else
            batch->next_turn = (turn + 1) % leader->present.count;
    }
    return true;
}
