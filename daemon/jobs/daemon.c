#include "jobs/daemon.h"

#include "base/log.h"
#include "base/stop.h"
#include "base/thread.h"
#include "jobs/refill.h"
#include "jobs/sync.h"

static void *run_refill(void *team)
{
    refill_run(team);
    return NULL;
}

static bool run_team(struct team *team, struct error *error)
{
    team->lease = lease_open(team->config);
    pthread_t refill = thread_start(run_refill, team);
    bool ok = sync_run(team, error);
    stop_request();
    pthread_join(refill, NULL);
    lease_close(team->lease);
    return ok;
}

bool daemon_run(struct config *config, bool drain, struct error *error)
{
    return run_team(&(struct team){config, .drains = drain}, error);
}

struct helper {
    struct config *config;
    bool ok;
    struct error error;
};

static void *run_helper(void *argument)
{
    struct helper *helper = argument;
    helper->ok = run_team(&(struct team){helper->config, .assists = true}, &helper->error);
    return NULL;
}

bool daemon_run_beside(struct config *config, bool (*job)(void *context, struct error *error),
                       void *context, struct error *error)
{
    log_quietly();
    struct helper helper = {.config = config};
    pthread_t thread = thread_start(run_helper, &helper);
    bool ok = job(context, error);
    stop_request();
    pthread_join(thread, NULL);
    if (!helper.ok)
        *error = helper.error;
    return ok && helper.ok;
}
