#include "jobs/halted.h"

#include "base/clock.h"
#include "base/log.h"
#include "jobs/resumption.h"
#include "mysql/schema.h"
#include "redis/install.h"

#include <string.h>

bool show_away_from_mysql(struct leader *leader, const char *state)
{
    struct team *team = leader->team;
    if (!lease_show(team->lease, state))
        return false;
    struct error unused;
    bool in_force = false;
    if (team->config->bound)
        IGNORE_FAILURE(
            redis_install_settings(leader->redis, lease_owner(team->lease), &in_force, &unused));
    return true;
}

static void resume_unasked(struct halted *halted, struct leader *leader)
{
    struct error error;
    struct resumption resumption = {0};
    if (clock_steady_ms() < halted->next_try_ms)
        return;
    if (db_require_own_tables(leader->db, &error) &&
        resume_begin(leader->redis, leader->db, &resumption, &error)) {
        log_info("resuming, as resume_automatically asks");
        halted->outage = (struct outage){0};
    } else {
        halted->outage.job = "resuming";
        halted->next_try_ms = clock_steady_ms() + outage_failed(&halted->outage, &error);
    }
    resumption_free(&resumption);
}

bool halted_check(struct halted *halted, struct leader *leader, struct error *error)
{
    const struct halt *halt = &halted->halt;
    if (!redis_recall_halt(leader->redis, &halted->halt, error))
        return false;
    if (!halt->reason[0])
        return true;
    fail_halted(halt->reason, error);
    if (leader->team->assists)
        return false;

    if (halted->announced_at_ms != halt->at_ms)
        log_warning("%s", error->text);
    halted->announced_at_ms = halt->at_ms;
    bool restored = strcmp(halt->reason, HALT_RESTORED) == 0;
    if (show_away_from_mysql(leader, restored ? HALT_RESTORED : HALT_PAUSED) && restored &&
        leader->team->config->resume_automatically)
        resume_unasked(halted, leader);
    return false;
}
