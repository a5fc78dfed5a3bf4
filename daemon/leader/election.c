/* How a daemon begins a term. The Redis side is election.lua.
 *
 * With the checkpoint row locked, the daemon compares the two servers (history.c), and takes a term
 * above both. It writes that term to MySQL, which ends the last leader's commits, and then to
 * Redis, which ends that leader's settles and fills. Every failure of a leader leads back here, so
 * this is also how a daemon recovers.
 *
 * There is one term for all partitions, but each is compared on its own, and has its own epoch. */
#include "base/metrics.h"
#include "leader/checkpoint_row.h"
#include "leader/halt.h"
#include "leader/history.h"
#include "leader/partition_count.h"
#include "mysql/sql.h"
#include "stream/stream.h"
#include "tables/schema.h"

#define REPLACED_CHECKPOINT                                                                        \
    "the checkpoint of %s in MySQL is not from this Redis. If a dump from elsewhere was loaded, "  \
    "run `likesync resume`. If not, a daemon with another Redis uses the same database and "       \
    "`stream`"

/* What the election finds in one partition. */
struct comparison {
    struct checkpoint mysql;
    struct stream_state redis;
    enum history history;
    bool replaced; /* The servers differ because of MySQL's checkpoint: Redis has lost nothing. */
};

struct election {
    struct checkpoint main_row;
    struct comparison found[PARTITIONS_MAX]; /* in the order of the leader's `present` */
    bool any_lost, any_behind, any_halted;
};

/* If Redis is as we left it, yet MySQL has another epoch, two daemons with different Redis servers
 * may share one checkpoint row. They would end each other's terms for ever, so the one that started
 * later gives up. A dump of another deployment, with a higher term, looks just the same. */
static bool check_one_redis(const struct leader *leader, const struct checkpoint *ours,
                            struct comparison *found, struct error *error)
{
    const char *stream = redis_stream(leader->redis);
    if (found->history != HISTORY_REDIS_LOST || ours->term == 0 ||
        found->redis.term != ours->term || epoch_is(found->mysql.epoch, ours->epoch) ||
        !epoch_is(found->redis.epoch, ours->epoch))
        return true;
    if (leader->is_newcomer)
        return FAIL(error, ERROR_INPUT,
                    REPLACED_CHECKPOINT ": correct `redis`, or choose another `stream`", stream);
    log_warning(REPLACED_CHECKPOINT ": stop that daemon", stream);
    found->replaced = found->redis.unbroken;
    return true;
}

/* Reads MySQL first: the last leader's settle may still advance, but never past the locked row. */
static bool compare_servers(struct leader *leader, struct election *election, struct error *error)
{
    if (!db_lock_checkpoint(leader->db, &election->main_row, error) ||
        !partition_count_compare(leader->redis, &election->main_row, error))
        return false;
    leader->resumes = false;
    for (size_t i = 0; leader_select(leader, i); i++) {
        struct comparison *found = &election->found[i];
        if (!db_read_checkpoint(leader->db, redis_partition(leader->redis), &found->mysql, error) ||
            !redis_read_stream_state(leader->redis, &found->mysql, &found->redis, error))
            return false;
        found->history = history_compare(&found->mysql, &found->redis);
        election->any_lost |= found->history == HISTORY_REDIS_LOST;
        election->any_behind |= found->history == HISTORY_MYSQL_BEHIND;
        election->any_halted |= found->redis.halted;
        leader->resumes |= found->redis.redo != 0;
    }
    return true;
}

/* A restore is of all partitions, though it shows only in those that have had events since. */
static bool check_not_halted(struct leader *leader, const struct election *election,
                             struct error *error)
{
    if (election->any_behind && !election->any_halted &&
        !redis_halt(leader->redis, HALT_RESTORED, error))
        return false;
    return !(election->any_behind || election->any_halted) ||
           FAIL(error, ERROR_HALTED, "the stream is halted");
}

/* A first term gives every partition its row, and a resume repairs counters that they share. */
static bool check_enough_present(const struct leader *leader, const struct election *election,
                                 struct error *error)
{
    bool is_first = !partition_count_is_recorded(leader->daemon->config, &election->main_row);
    if (leader_has_all(leader) || !(is_first || leader->resumes))
        return true;
    *error = leader->why_away;
    return FAIL_WITHIN(error, "%s needs every partition",
                       is_first ? "the first start" : "a resume");
}

/* Writes the new term to the rows, and commits. */
static bool claim_mysql(struct leader *leader, struct election *election, struct error *error)
{
    const struct config *config = leader->daemon->config;
    const struct checkpoint *main_row = &election->main_row;
    int64_t term = main_row->term + 1;
    struct partition_state *state = NULL;
    for (size_t i = 0; (state = leader_select(leader, i)); i++) {
        struct comparison *found = &election->found[i];
        if (!check_one_redis(leader, &state->checkpoint, found, error))
            return false;
        state->checkpoint = checkpoint_next(&found->mysql, &found->redis, epoch_random());
        term = MAX(term, state->checkpoint.term);
    }
    leader->is_newcomer = leader->checkpoint.term == 0 && election->any_lost;
    for (size_t i = 0; (state = leader_select(leader, i)); i++) {
        state->checkpoint.term = term;
        if (!db_write_checkpoint(leader->db, state->partition, &election->found[i].mysql,
                                 &state->checkpoint, error))
            return false;
    }
    struct entry_id batch =
        partition_count_is_recorded(config, main_row) ? main_row->position : (struct entry_id){0};
    leader->checkpoint =
        config->model.partitioned
            ? (struct checkpoint){term, epoch_of_partitions(config->partitions), batch}
            : leader->partitions[0].checkpoint;
    return db_commit_checkpoint(leader->db, main_row, &leader->checkpoint, error);
}

/* Logs "<what> in partitions 3, 17<rest>" if any is `chosen`. Returns whether one is. */
static bool report_possible_loss(const struct model *model, const bool *chosen, const char *what,
                                 const char *rest)
{
    if (!memchr(chosen, true, model->partition_count))
        return false;
    struct text where = {0};
    if (model->partitioned) {
        text_add(&where, " in ");
        partitions_describe(model, chosen, &where);
    }
    log_warning("%s%s%s", what, text_string(&where), rest);
    metric_add(METRIC_POSSIBLE_LOSSES, 1);
    text_free(&where);
    return true;
}

/* The application's own keys may be all that is left of the lost events, and only the operator
 * knows whether they are. So the daemon does not reload them unasked. */
static void report_losses(const struct leader *leader, const struct election *election)
{
    const struct model *model = redis_model(leader->redis);
    bool lost[PARTITIONS_MAX] = {0};
    for (size_t i = 0; leader_select(leader, i); i++)
        lost[redis_partition(leader->redis)->index] =
            election->found[i].history == HISTORY_REDIS_LOST && !election->found[i].replaced;
    if (report_possible_loss(model, lost, "Redis has lost data",
                             ": it was flushed, rolled back, or its stream was trimmed by someone "
                             "else. Events that were not stored yet may be lost. Storing what it "
                             "still has, and refreshing the cache") &&
        model_has_app_managed_keys(model))
        log_warning("the keys that the application writes are not reloaded by themselves: if Redis "
                    "was flushed or rolled back, run `likesync warm` now. If it has lost only the "
                    "stream, run `likesync import` instead");
}

static bool report_restarts(const struct leader *leader, const struct election *election,
                            struct error *error)
{
    struct redis *redis = leader->redis;
    bool restarted[PARTITIONS_MAX] = {0};
    bool ok = true;
    for (size_t i = 0; ok && leader_select(leader, i); i++) {
        struct reply info;
        bool has_restarted = false;
        if (!(ok = redis_read_info(redis, "server", &info, error)))
            break;
        redis_begin_function(redis, "_note_restart");
        redis_add_span(redis, reply_info(info, "run_id"));
        redis_add_run_ids(redis);
        ok = redis_call_for_bool(redis, &has_restarted, error);
        restarted[redis_partition(redis)->index] =
            has_restarted && election->found[i].history != HISTORY_REDIS_LOST;
    }
    report_possible_loss(redis_model(redis), restarted, "Redis has restarted or failed over",
                         ". It has all that was stored, but later events are lost if it had not "
                         "saved or replicated them");
    return ok;
}

/* Begins the term in the selected partition. */
static bool claim_redis(struct leader *leader, struct partition_state *state,
                        const struct comparison *found, bool was_detached, struct error *error)
{
    struct redis *redis = leader->redis;
    state->has_lost = found->history == HISTORY_REDIS_LOST;
    state->undone = found->redis.undone;
    state->redo = found->redis.redo;
    state->redo_after = entry_id_min(found->redis.redo_after, state->checkpoint.position);
    state->redo_dumped = found->redis.redo_dumped;

    redis_begin_function(redis, "_claim");
    redis_add(redis, lease_owner(leader->daemon->lease));
    redis_add(redis, redis_config(redis)->mysql.database);
    redis_add_number(redis, state->checkpoint.term);
    redis_add(redis, state->checkpoint.epoch.text);
    redis_add_entry(redis, state->checkpoint.position);
    if (state->has_lost || was_detached) {
        redis_add(redis, state->has_lost ? found->mysql.epoch.text : EPOCH_DETACHED);
        redis_add_entry(redis, found->mysql.position);
    }
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;
    state->cache.settled = reply_entry(reply_at(reply, 0));
    state->cache.settling = reply_entry(reply_at(reply, 1));
    state->users_batch = reply_optional_entry(reply_at(reply, 3));
    return reply_check(reply, error) &&
           (!state->redo || redis_find_entry(redis, &state->redo_after, error));
}

/* All streams of a database share its format, and another stream's daemon may be an older one. */
static bool raise_mysql_format(struct db *db, struct error *error)
{
    sql_add(db_statement(db), "SELECT 1 FROM likesync_checkpoint WHERE NOT ");
    sql_add_streams(&db->sql, db->config);
    sql_add(&db->sql, " LIMIT 1");
    return db_run(db, error) && (db_row(db) || db_raise_format(db, error));
}

bool election_win(struct leader *leader, struct error *error)
{
    int64_t format = 0;
    if (!presence_find(leader, error) || !db_read_format(leader->db, &format, error))
        return false;

    struct election election = {0};
    if (!compare_servers(leader, &election, error) || !check_not_halted(leader, &election, error) ||
        !check_enough_present(leader, &election, error) || !claim_mysql(leader, &election, error)) {
        db_rollback(leader->db);
        return false;
    }
    report_losses(leader, &election); /* After the claims, a crash would leave them unreported. */
    if (!report_restarts(leader, &election, error))
        return false;
    bool was_detached = epoch_is(election.main_row.epoch, epoch_of(EPOCH_DETACHED));
    struct partition_state *state = NULL;
    for (size_t i = 0; (state = leader_select(leader, i)); i++)
        if (!claim_redis(leader, state, &election.found[i], was_detached, error))
            return false;
    return format == LIKESYNC_FORMAT || raise_mysql_format(leader->db, error);
}

bool leader_poll(struct leader *leader, bool *work_due, struct error *error)
{
    struct redis *redis = leader->redis;
    leader->callers_wait = false;
    leader->unsettled = 0;
    for (size_t i = 0; leader_select(leader, i); i++) {
        redis_begin_fenced(redis, "_poll", leader->checkpoint.term);
        redis_send(redis);
    }
    while (redis_awaits_reply(redis)) {
        struct reply reply;
        if (!redis_receive(redis, &reply, error))
            return false;
        struct partition_state *state = leader_state(leader, redis_partition(redis));
        state->last = reply_entry(reply_at(reply, 1));
        state->owes_copies = reply_bool(reply_at(reply, 2));
        leader->callers_wait = leader->callers_wait || reply_bool(reply_at(reply, 3));
        leader->unsettled += reply_number(reply_at(reply, 4));
        *work_due = *work_due || reply_bool(reply_at(reply, 0)) || state->owes_copies;
        if (!reply_check(reply, error))
            return false;
    }
    return true;
}
