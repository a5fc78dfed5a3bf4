#include "jobs/election.h"

#include "base/log.h"
#include "mysql/checkpoint.h"
#include "mysql/schema.h"
#include "redis/install.h"
#include "redis/leader.h"

static bool refuse_restored(struct leader *leader, struct error *error)
{
    return redis_mark_restored(leader->redis, lease_owner(leader->team->lease), error) &&
           FAIL(error, ERROR_RESTORED,
                "MySQL has less than likesync has stored in it: it was restored, or is another "
                "database. Events wait in Redis. Once it is whole, run: HDEL %s:state epoch",
                leader->team->config->stream);
}

/* MySQL is read first. The last leader's settle may still advance, but never past the locked row.
 */
static bool claim_mysql(struct leader *leader, enum history *history, struct error *error)
{
    struct checkpoint found;
    struct standing standing;
    if (!db_lock_checkpoint(leader->db, &found, error) ||
        !redis_read_standing(leader->redis, found.position, &standing, error))
        return false;
    *history = history_compare(&found, &standing);
    if (*history == HISTORY_MYSQL_BEHIND)
        return refuse_restored(leader, error);
    leader->checkpoint = checkpoint_next(&found, &standing, epoch_random());
    return db_commit_checkpoint(leader->db, &found, &leader->checkpoint, error);
}

bool election_win(struct leader *leader, struct error *error)
{
    const char *owner = lease_owner(leader->team->lease);
    bool in_force = false;
    int64_t format = 0;
    if (!redis_install_settings(leader->redis, owner, &in_force, error) ||
        !db_read_format(leader->db, &format, error))
        return false;
    if (!in_force)
        return FAIL(error, ERROR_DEPOSED, "another daemon holds the lease");

    enum history history = HISTORY_NEW;
    if (!claim_mysql(leader, &history, error)) {
        db_rollback(leader->db);
        return false;
    }
    bool lost = history == HISTORY_REDIS_LOST;
    if (lost)
        log_warning(
            "Redis has lost data: it was flushed, rolled back, or its stream was trimmed by "
            "someone else. Events that were not stored yet may be lost. Storing what it "
            "still has, and refreshing the cache");
    return redis_claim(leader->redis, owner, &leader->checkpoint, lost, &leader->cache, error);
}
