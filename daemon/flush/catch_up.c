/* Settles what an earlier leader has committed and not settled, with its pairs read from MySQL.
 *
 * That may be more than fits in memory, so it is read in pieces. MySQL's counts include all of it,
 * so none of it may be left in the overlay when a count is set. Unless it is one piece, a first
 * pass therefore clears the overlay, and a second sets the counts. */
#include "base/thread.h"
#include "flush/commit.h"
#include "flush/flush.h"

/* Settles a partition's entries from the cache's position to the checkpoint, a batch at a time. */
static bool settle_in_pieces(struct leader *leader, const struct partition_state *state,
                             bool with_counts, struct error *error)
{
    struct entry_id position = state->cache.settled;
    struct entry_id end = state->checkpoint.position;
    size_t entries = 0;
    size_t admin_commands = 0;
    bool ok = true;
    while (ok && entry_id_compare(position, end) < 0) {
        struct batch *piece = batch_new(&leader->daemon->config->model);
        piece->already_committed = true;
        piece->position = leader->checkpoint.position;
        ok = read_run(leader, piece, state->partition, position, end, error);
        batch_merge(piece);
        ok = ok &&
             (piece->entry_count > 0 ||
              FAIL(error, ERROR_TERM_ENDED, "the checkpoint's entry is gone from the stream")) &&
             (!stop_requested() || FAIL(error, ERROR_TERM_ENDED, "the settle was interrupted")) &&
             db_read_committed_batch(leader->db, &leader->checkpoint, piece, error);
        struct run *run = piece->run;
        position = run->last;
        bool is_last = entry_id_compare(position, end) == 0;
        bool in_full = with_counts || (is_last && entries == 0);
        /* To Redis, the pieces are the calls of one long settle. */
        run->last = end;
        run->entry_count = entries += run->entry_count;
        run->admin_command_count = admin_commands += run->admin_command_count;
        ok = ok && (in_full ? settle_cache(leader, piece, error) &&
                                  (!is_last || settle_finish(leader, piece, error))
                            : settle_without_counts(leader, piece, error));
        batch_free(piece);
    }
    return ok;
}

static bool is_unsettled(const struct partition_state *state)
{
    return entry_id_compare(state->cache.settled, state->checkpoint.position) < 0;
}

bool catch_up_is_due(const struct leader *leader)
{
    for (size_t i = 0; !leader->stored && i < leader->present.count; i++)
        if (is_unsettled(leader->present.items[i]))
            return true;
    return leader->repeats_users;
}

bool catch_up_settle(struct leader *leader, struct error *error)
{
    for (size_t i = 0; i < leader->present.count; i++) {
        const struct partition_state *state = leader->present.items[i];
        if (!settle_in_pieces(leader, state, false, error) ||
            !settle_in_pieces(leader, state, true, error))
            return false;
    }
    leader->repeats_users = false;
    return user_views_finish(leader, leader->checkpoint.position, error);
}
