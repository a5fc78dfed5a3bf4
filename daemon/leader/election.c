/* How a daemon begins a term.
 *
 * With the checkpoint row locked, it compares the two servers' histories, and takes a term above
 * both. It writes that to MySQL, which ends the last leader's commits, and then to Redis, which
 * ends its settles and fills. Every failure of a leader leads back here, so this is also how it
 * recovers.
 *
 * Redis's side of leading: lua/leader.lua. A call that shows a term fails with ERROR_TERM_ENDED
 * once that term has ended. */
#include "api/install.h"
#include "base/metrics.h"
#include "leader/checkpoint_row.h"
#include "leader/halt.h"
#include "leader/history.h"
#include "stream/stream.h"
#include "tables/schema.h"

#define OTHER_REDIS "a daemon with another Redis is using the stream name %s in this database"

struct election {
    struct checkpoint found;
    struct stream_state stream_state;
    enum history history;
};

/* Redis is as we left it, yet someone has begun an epoch in MySQL. The two would depose each other
 * for ever, so the newcomer gives up. */
static bool check_one_redis(struct leader *leader, const struct election *election,
                            struct error *error)
{
    const struct checkpoint *ours = &leader->checkpoint;
    const char *stream = leader->daemon->config->stream;
    if (election->history != HISTORY_REDIS_LOST || ours->term == 0 ||
        election->stream_state.term != ours->term || epoch_is(election->found.epoch, ours->epoch) ||
        !epoch_is(election->stream_state.epoch, ours->epoch))
        return true;
    if (leader->is_newcomer)
        return FAIL(error, ERROR_INPUT, OTHER_REDIS ": correct `redis`, or choose another `stream`",
                    stream);
    log_warning(OTHER_REDIS ": stop it", stream);
    return true;
}

/* MySQL is read first. The last leader's settle may still advance, but never past the locked row.
 */
static bool claim_mysql(struct leader *leader, struct election *election, struct error *error)
{
    if (!db_lock_checkpoint(leader->db, &election->found, error) ||
        !redis_read_stream_state(leader->redis, &election->found, &election->stream_state, error))
        return false;
    election->history = history_compare(&election->found, &election->stream_state);
    if (election->history == HISTORY_MYSQL_BEHIND && !election->stream_state.halted &&
        !redis_halt(leader->redis, HALT_RESTORED, error))
        return false;
    if (election->history == HISTORY_MYSQL_BEHIND || election->stream_state.halted)
        return FAIL(error, ERROR_HALTED, "the stream is halted");
    if (!check_one_redis(leader, election, error))
        return false;
    leader->is_newcomer = leader->checkpoint.term == 0 && election->history == HISTORY_REDIS_LOST;
    leader->checkpoint = checkpoint_next(&election->found, &election->stream_state, epoch_random());
    return db_commit_checkpoint(leader->db, &election->found, &leader->checkpoint, error);
}

static void report_possible_loss(const char *text)
{
    log_warning("%s", text);
    metric_add(METRIC_POSSIBLE_LOSSES, 1);
}

/* Begins the checkpoint's term. If Redis has lost data, `lost` is the checkpoint that MySQL had.
 * Sets `restarted` if the last term began in another Redis process. */
static bool redis_claim(struct redis *redis, const char *owner, const struct checkpoint *checkpoint,
                        const struct checkpoint *lost, struct cache_position *cache,
                        bool *restarted, struct error *error)
{
    redis_begin_function(redis, "_claim");
    redis_add(redis, owner);
    redis_add(redis, redis_config(redis)->mysql.database);
    redis_add_number(redis, checkpoint->term);
    redis_add(redis, checkpoint->epoch.text);
    redis_add_entry(redis, checkpoint->position);
    if (lost) {
        redis_add(redis, lost->epoch.text);
        redis_add_entry(redis, lost->position);
    }
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;

    cache->settled = reply_entry(reply_at(reply, 0));
    cache->settling = reply_entry(reply_at(reply, 1));
    *restarted = reply_bool(reply_at(reply, 2));
    return reply_check(reply, error);
}

bool election_win(struct leader *leader, struct error *error)
{
    const char *owner = lease_owner(leader->daemon->lease);
    bool in_force = false;
    int64_t format = 0;
    if (!redis_install_settings(leader->redis, owner, &in_force, error) ||
        !db_read_format(leader->db, &format, error))
        return false;
    if (!in_force)
        return FAIL(error, ERROR_TERM_ENDED, "another daemon holds the lease");

    struct election election;
    if (!claim_mysql(leader, &election, error)) {
        db_rollback(leader->db);
        return false;
    }
    leader->redo = election.stream_state.redo;
    leader->redo_after =
        entry_id_min(election.stream_state.redo_after, leader->checkpoint.position);
    bool lost = election.history == HISTORY_REDIS_LOST;
    bool restarted = false;
    if (lost) /* Before the claim, which a crash could cut off from its report. */
        report_possible_loss(
            "Redis has lost data: it was flushed, rolled back, or its stream was trimmed by "
            "someone else. Events that were not stored yet may be lost. Storing what it "
            "still has, and refreshing the cache");
    if (!redis_claim(leader->redis, owner, &leader->checkpoint, lost ? &election.found : NULL,
                     &leader->cache, &restarted, error))
        return false;
    if (restarted && !lost)
        report_possible_loss("Redis has restarted or failed over. It has all that was stored, but "
                             "later events are lost if it had not saved or replicated them");
    return !leader->redo || redis_find_entry(leader->redis, &leader->redo_after, error);
}

bool redis_check_term(struct redis *redis, int64_t term, bool *resync_due, struct error *error)
{
    redis_begin_fenced(redis, "_check", term);
    return redis_call_for_bool(redis, resync_due, error);
}
