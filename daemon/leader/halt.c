#include "leader/halt.h"

#include "api/install.h"
#include "base/clock.h"
#include "tables/schema.h"

#include <string.h>

bool redis_halt(struct redis *redis, const char *reason, struct error *error)
{
    redis_begin_function(redis, "_halt");
    redis_add(redis, reason);
    return redis_call(redis, error);
}

/* Reads the halt. It sends the last one that it read, which Redis puts back if it has lost it. */
static bool redis_read_halt(struct redis *redis, struct halt *halt, struct error *error)
{
    redis_begin_function(redis, "_recall_halt");
    redis_add(redis, halt->reason);
    redis_add_number(redis, halt->at_ms);
    redis_add(redis, halt->reached.epoch.text);
    redis_add_entry(redis, halt->reached.position);
    struct reply reply;
    if (!redis_call_for_reply(redis, &reply, error))
        return false;
    struct halt found = {.logged_at_ms = halt->logged_at_ms,
                         .next_try_ms = halt->next_try_ms,
                         .outage = halt->outage};
    if (reply_count(reply) > 0) {
        snprintf(found.reason, sizeof found.reason, "%s", reply_string(reply_at(reply, 0)));
        found.at_ms = reply_number(reply_at(reply, 1));
        found.reached.epoch = epoch_of(reply_optional_string(reply_at(reply, 2)));
        found.reached.position = reply_optional_entry(reply_at(reply, 3));
    }
    if (!reply_check(reply, error))
        return false;
    *halt = found;
    return true;
}

bool fail_halted(const char *reason, struct error *error)
{
    if (strcmp(reason, HALT_RESTORED) == 0)
        return FAIL(error, ERROR_HALTED,
                    "MySQL was restored: it has less than likesync has stored in it. Events wait "
                    "in Redis. Once the dump has loaded, run `likesync resume`");
    return FAIL(error, ERROR_HALTED,
                "likesync is paused. Events wait in Redis. To go on, run `likesync resume`");
}

bool leader_publish_idle(struct leader *leader, const char *state)
{
    struct daemon_context *daemon = leader->daemon;
    if (!lease_show(daemon->lease, state))
        return false;
    struct error unused;
    bool in_force = false;
    if (daemon->config->bound)
        IGNORE_FAILURE(
            redis_install_settings(leader->redis, lease_owner(daemon->lease), &in_force, &unused));
    return true;
}

static void try_to_resume(struct halt *halt, struct leader *leader)
{
    struct error error;
    struct resumption resumption = {0};
    if (clock_steady_ms() < halt->next_try_ms)
        return;
    if (db_require_own_tables(leader->db, &error) &&
        resume_begin(leader->redis, leader->db, &resumption, &error)) {
        log_info("resuming, as resume_automatically asks");
        halt->outage = (struct outage){0};
    } else {
        halt->outage.job = "resuming";
        halt->next_try_ms = clock_steady_ms() + outage_failed(&halt->outage, &error);
    }
    resumption_free(&resumption);
}

bool halt_check(struct halt *halt, struct leader *leader, struct error *error)
{

    if (!redis_read_halt(leader->redis, halt, error))
        return false;
    if (!halt->reason[0])
        return true;
    fail_halted(halt->reason, error);
    if (leader->daemon->for_admin_session)
        return false;

    if (halt->logged_at_ms != halt->at_ms)
        log_warning("%s", error->text);
    halt->logged_at_ms = halt->at_ms;
    bool restored = strcmp(halt->reason, HALT_RESTORED) == 0;
    if (leader_publish_idle(leader, restored ? HALT_RESTORED : HALT_PAUSED) && restored &&
        leader->daemon->config->resume_automatically)
        try_to_resume(halt, leader);
    return false;
}
